"""What the code means: the project, its names, values, types, control flow, kernels and launches."""
