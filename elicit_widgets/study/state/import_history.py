"""The values imported from each file, which distinguish a repeated import from a new answer."""

import json
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import cached_property
from itertools import product
from typing import NamedTuple

import msgspec

from elicit_widgets.study.values import Value

_LOCAL_TIME_TOLERANCE = 38 * 3600  # seconds; a table may give only a date, in any time zone


class AmbiguousTimestamp(NamedTuple):
    """A POSIX timestamp under both the month-first and the day-first reading of a date.

    Attributes:
        month_first, day_first: Seconds, or None if the column's other dates rule that reading out.
        is_local: Whether the time comes from a table, whose time zone is unknown.
    """

    month_first: float | None
    day_first: float | None
    is_local: bool = False

    @classmethod
    def from_seconds(cls, seconds: float) -> AmbiguousTimestamp:
        return cls(seconds, seconds)

    @classmethod
    def from_iso(cls, time: str) -> AmbiguousTimestamp:
        """Parse an ISO 8601 `time` that includes its time zone."""
        return cls.from_seconds(datetime.fromisoformat(time).timestamp())

    def get_sort_key(self) -> float:
        return self.month_first or self.day_first or 0

    def _list_possible_differences(self, other: AmbiguousTimestamp) -> list[float]:
        """Return this time minus `other`, in seconds, under each compatible date order."""
        pairs = [pair for pair in zip(self[:2], other[:2], strict=True) if None not in pair]
        pairs = pairs or list(product(self[:2], other[:2]))
        return [left - right for left, right in pairs if left is not None and right is not None]

    def _get_time_zone_tolerance(self, other: AmbiguousTimestamp) -> float:
        """Return the seconds by which unknown time zones can shift a comparison with `other`."""
        return 0 if self.is_local == other.is_local else _LOCAL_TIME_TOLERANCE

    def is_certainly_before(self, other: AmbiguousTimestamp) -> bool:
        """Return whether this time precedes `other` under every reading of the dates."""
        return max(self._list_possible_differences(other)) < -self._get_time_zone_tolerance(other)

    def is_certainly_not_before(self, other: AmbiguousTimestamp) -> bool:
        """Return whether this time equals or follows `other` under every reading of the dates."""
        return min(self._list_possible_differences(other)) >= self._get_time_zone_tolerance(other)

    def is_possibly_same_time(self, other: AmbiguousTimestamp) -> bool:
        """Return whether this time equals `other` under some reading of the dates."""
        return self.is_local == other.is_local and 0 in self._list_possible_differences(other)


class ImportedAnswer(msgspec.Struct, frozen=True, array_like=True):
    """One answer as an imported file held it, in that file's unit.

    Attributes:
        source: The key for comparison with later files: a file name or a workbook id.
        round: The round that the file named, or 0 if it named none.
        is_counted: Whether it counted as the expert's answer, unlike an unedited or overruled row.
    """

    source: str
    round: int
    value: Value
    draft: bool
    rationale: str | None
    timestamp: AmbiguousTimestamp | None
    is_counted: bool


AnswerKey = tuple[str, str]  # (expert id, question id)


class ImportedAnswerHistory:
    """All values that a study has imported, decoded lazily because only a merge needs them.

    Instances are immutable, so snapshots of the study can share one.
    """

    def __init__(
        self,
        decoded: Mapping[AnswerKey, tuple[ImportedAnswer, ...]] | None = None,
        encoded: tuple[str, ...] = (),
    ) -> None:
        self._decoded, self._encoded = decoded or {}, encoded

    @staticmethod
    def encode_values(values: list[tuple[str, str, ImportedAnswer]]) -> str:
        """Encode `values`, which are (expert id, question id, imported value) tuples, as JSON."""
        return json.dumps(msgspec.to_builtins(values), separators=(",", ":"))

    def with_values(self, encoded: str) -> ImportedAnswerHistory:
        """Return a new history that also holds the values in the JSON string `encoded`."""
        if "values_by_key" in vars(self):
            return ImportedAnswerHistory(self.values_by_key, (encoded,))
        return ImportedAnswerHistory(self._decoded, (*self._encoded, encoded))

    def map_keys(self, map_key: Callable[[str, str], AnswerKey | None]) -> ImportedAnswerHistory:
        """Return a new history with `map_key` applied to each key. None drops the key."""
        return ImportedAnswerHistory(
            {new: values for old, values in self.values_by_key.items() if (new := map_key(*old))}
        )

    @cached_property
    def values_by_key(self) -> Mapping[AnswerKey, tuple[ImportedAnswer, ...]]:
        values = dict(self._decoded)
        for encoded in self._encoded:
            for expert_id, question_id, value in msgspec.convert(
                json.loads(encoded), list[tuple[str, str, ImportedAnswer]]
            ):
                values[expert_id, question_id] = (*values.get((expert_id, question_id), ()), value)
        return values
