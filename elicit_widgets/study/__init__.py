"""Questions, answers, their validation, and the .elicit file."""
