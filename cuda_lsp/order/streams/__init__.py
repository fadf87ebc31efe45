"""The order of work on the GPU, as a host's trace shows it: streams, events, waits, devices and captures."""
