"""What makes a kernel slow: the cost of each access to a warp, arithmetic in FP64, and arrays in local memory.

`requests.py` is the hardware's model, and knows nothing of code. `accesses.py` puts it to the traces of a kernel.
"""
