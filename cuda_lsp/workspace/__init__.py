"""The outside world: files, unsaved buffers, settings files, build files and nvcc."""
