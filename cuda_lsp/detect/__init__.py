"""One question to a file, asked of what a run recorded. The answers are candidates, on which `judge/` decides."""
