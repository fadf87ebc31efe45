"""One module for each rule or close family: its check, its fix and its manual."""
