"""Joint sampling of a study's quantities, and summaries of the samples."""
