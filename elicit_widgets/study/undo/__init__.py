"""Plans the undo of a merge."""
