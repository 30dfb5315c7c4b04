"""Analyses that take a `Study` and return labelled DataFrames and result objects."""
