"""Runs the package's doctests in the same temporary directories as the tests."""

from tests.conftest import _isolate_jupyter_data_directory, _isolate_working_directory

__all__ = ["_isolate_jupyter_data_directory", "_isolate_working_directory"]
