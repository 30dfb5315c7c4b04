"""Plots and tables for question groups, event trees, dependence and derived quantities."""
