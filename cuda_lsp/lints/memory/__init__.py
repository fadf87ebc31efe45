"""Where pointers point, what is done through them, and how large the buffers are."""
