"""Calling a model through a vendor's batch API."""
