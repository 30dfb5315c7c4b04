"""Blocks, commands, forms and plots as plain data, and their HTML rendering."""
