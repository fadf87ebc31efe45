"""Runs the rules over a file, for the editor and the batch checker alike."""
