"""Edits: writing them in the file's style, merging them and applying them."""
