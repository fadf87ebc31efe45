"""Launches that are legal, and still not what was meant."""
