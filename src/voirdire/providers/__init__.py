"""The kinds of judge, and the pool of a project's judges."""
