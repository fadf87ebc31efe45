"""Facts about NVIDIA's GPUs: targets, limits and occupancy."""
