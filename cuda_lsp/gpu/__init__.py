"""Facts about NVIDIA's and AMD's GPUs: targets, limits and occupancy."""
