"""Correction of over-precision: fitting, advice and validation."""
