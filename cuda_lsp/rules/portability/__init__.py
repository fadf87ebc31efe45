"""Code that is right for one vendor's GPUs and wrong for another's."""
