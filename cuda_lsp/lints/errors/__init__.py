"""What a program does about the last error and the statuses of its calls."""
