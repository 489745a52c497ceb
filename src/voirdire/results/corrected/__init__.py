"""The scores that the labellers would have given, and the ranking by them."""
