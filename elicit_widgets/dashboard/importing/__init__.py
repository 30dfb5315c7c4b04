"""The components of the Import tab."""
