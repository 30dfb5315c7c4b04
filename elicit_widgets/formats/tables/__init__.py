"""Reads and writes long and wide tables, as CSV, TSV, spreadsheets or DataFrames."""
