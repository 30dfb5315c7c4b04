"""Partition dependence and carryover in interval probabilities (Prava, chapter 2)."""
