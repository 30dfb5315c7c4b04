"""Readers and writers that convert between a `Study` and external file formats."""
