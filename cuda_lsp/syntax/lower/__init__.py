"""Turns tree-sitter's tree into ours."""
