"""The steps of a run, as plain functions. `tasks` wraps them, and `flows` puts them in order."""
