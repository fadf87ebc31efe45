"""Happens-before, for threads and for streams."""
