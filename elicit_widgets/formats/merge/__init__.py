"""Merges imported answers into an existing study."""
