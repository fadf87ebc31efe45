"""Where device code takes a warp to have 32 lanes: `lanes.py` reads the code, and `assumptions.py` judges it."""
