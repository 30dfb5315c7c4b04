"""Proposes the mapping of a table. It guesses only where one reading is the only sound one."""
