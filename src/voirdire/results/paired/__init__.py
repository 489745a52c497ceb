"""Two sets of answers, paired: the one pairing behind `max_drop`, `diff` and the viewer's comparison."""
