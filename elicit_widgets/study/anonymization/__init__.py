"""Aliases, and the removal of names and true values from text."""
