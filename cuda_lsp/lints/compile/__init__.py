"""What a compiler would refuse, where that is certain from the source alone."""
