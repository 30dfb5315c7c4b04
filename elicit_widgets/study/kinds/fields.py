"""The parts of a question and of an answer that a kind can read.

`Question` and `Answer` depend on the kinds, so the kinds depend on these types instead.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol, Self

import msgspec

from elicit_widgets.errors import InputError
from elicit_widgets.formatting import format_quantity
from elicit_widgets.study.values import OptionalBounds

UNBOUNDED = (-math.inf, math.inf)


class QuestionKindOptions(msgspec.Struct, frozen=True):
    """Base class that declares the fields of one kind, with their stored names and defaults.

    Each field becomes a keyword and an attribute of `Question`. It needs an immutable default,
    which must be equal in all the specs that declare a field of that name.
    """


@dataclass(frozen=True, init=False, eq=False, repr=False)
class QuestionFields:
    """The fields of a `Question`, with the range checks that do not depend on its kind."""

    id: str
    text: str
    unit: str
    scale: str
    bounds: OptionalBounds
    truth: Any  # a number, or the name of an outcome
    kind: str
    sign: str | None
    title: str
    section: str
    background: str
    # Static types of the spec fields in the public API. Other fields are read with
    # `get_kind_options`.
    intrinsic_range: OptionalBounds
    overshoot: OptionalBounds
    cuts: tuple[float, ...]
    ordering: str
    layout: str
    count: bool
    outcomes: tuple[str, ...]
    between: tuple[str, str]
    # The range that a group's total allows. It is derived, so it is not a stored field.
    share_range = UNBOUNDED

    def get_kind_options[SpecT: QuestionKindOptions](self, spec_type: type[SpecT]) -> SpecT:
        """Return the values of the fields that `spec_type` declares, as an instance of it."""
        return spec_type(**{name: getattr(self, name) for name in spec_type.__struct_fields__})

    @property
    def log(self) -> bool:
        return self.scale == "log"

    @property
    def limits(self) -> tuple[float, float]:
        """The (lower, upper) range that the bounds, sign and group total allow, or infinities."""
        (low, high), (share_min, share_max) = self.bounds, self.share_range
        low = share_min if low is None else low
        if self.sign == "positive" or self.count:
            low = max(low, 0.0)
        return low, share_max if high is None else min(high, share_max)

    def allows_tied_percentiles_at(self, value: float) -> bool:
        """Return whether percentiles may tie at `value`: it is a limit, or a count's integer."""
        return value in self.limits or (self.count and float(value).is_integer())

    def find_out_of_range_error(self, value: float) -> str | None:
        """Return a phrase that says why `value` is out of range, or None if it is allowed."""
        low, high = self.limits
        if value < low:
            return f"cannot be below {format_quantity(low, self.unit)}"
        if value > high:
            return f"cannot be above {format_quantity(high, self.unit)}"
        return "must be above 0 on a log scale" if self.log and value <= 0 else None

    def validate_within_limits(self, label: str, values: Iterable[float | None]) -> None:
        """Raise an `InputError` that starts with `label` if any of `values` is out of range."""
        for value in values:
            if value is not None and (error := self.find_out_of_range_error(value)):
                raise InputError(f"{label} of question {self.id!r} {error}.")


class AnswerFields(Protocol):
    """The fields of an `Answer` that a kind validates and converts."""

    @property
    def value(self) -> Any: ...

    @property
    def draft(self) -> bool: ...

    @property
    def cuts(self) -> tuple[float | None, ...]: ...

    @property
    def kind(self) -> str: ...

    def _replace(self, *, value: Any = ..., cuts: tuple[float | None, ...] = ...) -> Self: ...
