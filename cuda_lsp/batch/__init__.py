"""The batch checker: workers, cache, baseline and reports."""
