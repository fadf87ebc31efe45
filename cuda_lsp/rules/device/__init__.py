"""Faults in code that runs on the device."""
