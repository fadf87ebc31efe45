"""Decides which candidates are reported."""
