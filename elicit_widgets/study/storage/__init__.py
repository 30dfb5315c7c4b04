"""The .elicit file: reading, writing, migration, rescue and recovery."""
