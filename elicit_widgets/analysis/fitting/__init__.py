"""Fitting of parametric distributions to answers and pools, and their export as source code."""
