"""The questions that need no run, one to a file. The rules put the answers into words."""
