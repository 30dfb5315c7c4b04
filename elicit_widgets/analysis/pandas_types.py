"""Aliases for pandas types that only type checkers can subscript.

A `type` statement is never evaluated, so `help` and `inspect.signature` work on their users.
"""

import pandas as pd

type FloatSeries = pd.Series[float]
