"""A study's current state, computed from its events. `StudyState` composes one part per topic."""
