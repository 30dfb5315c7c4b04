"""Lookup of the external programs that some tests run."""

import os
import shutil

import pytest


def find_program(*names):
    """Return the path of the first of `names` on the PATH.

    Otherwise skip the test, or fail in CI.
    """
    if path := next(filter(None, map(shutil.which, names)), None):
        return path
    reason = f"{names[0]} is not on the PATH"
    return pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
