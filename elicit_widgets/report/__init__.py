"""Generates the report, result files, feedback sheets and offline questionnaires."""
