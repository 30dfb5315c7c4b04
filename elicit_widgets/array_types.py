"""The NumPy array type alias that the statistical code uses."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
