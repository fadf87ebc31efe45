"""Hover, hints, symbols and navigation, as plain data."""
