"""The operations on a study: plain functions, by topic, that `Study` binds as its methods."""
