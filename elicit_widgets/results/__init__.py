"""A study's computed results, as tables, plots and sentences."""
