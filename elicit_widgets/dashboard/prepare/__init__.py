"""The lists and forms of the Prepare tab."""
