"""Interprets the cells of a level column: percentiles, four steps, limits, bins or outcomes."""

from collections.abc import Collection

from elicit_widgets.formats.tables.bins import split_bin_label
from elicit_widgets.formats.tables.columns import FieldKey
from elicit_widgets.formats.tables.headers import (
    are_symmetric,
    find_zero_and_one_labels,
    parse_percentile_level,
)
from elicit_widgets.formats.tables.kinds.four_step import find_step_columns
from elicit_widgets.formats.tables.mapping import LIMIT_FIELDS
from elicit_widgets.number_parsing import parse_number_candidates

_LIMIT_LABELS = dict(zip(("l", "u", "lower", "upper", "min", "max"), LIMIT_FIELDS * 3, strict=True))


def map_labels_to_fields(labels: Collection[str]) -> dict[str, FieldKey]:
    """Return the percentile level, step or limit of each of the distinct `labels` that has one."""
    texts = list(labels)[:1000]
    if steps := find_step_columns(texts).get(""):
        return {texts[index]: step for step, index in steps.items()}
    fields: dict[str, FieldKey] = dict(find_zero_and_one_labels(texts))
    for label in texts:
        fractions = (value for value in parse_number_candidates(label).values() if 0 < value < 1)
        if field := (
            _LIMIT_LABELS.get(label.lower()) or parse_percentile_level(label) or next(fractions, "")
        ):
            fields.setdefault(label, field)
    return fields


def are_level_labels(labels: Collection[str]) -> bool:
    """Return whether the distinct `labels` of a column with an unknown heading must be levels."""
    fields = map_labels_to_fields(labels)
    levels = {field for field in fields.values() if isinstance(field, float)}
    is_complete = "confidence" in fields.values() or (
        0.5 in levels and len(levels) > 2 and are_symmetric(levels)
    )
    return is_complete and len(fields) >= len(labels) - 2


def are_bin_labels(labels: Collection[str]) -> bool:
    return len(labels) > 1 and all(map(split_bin_label, labels))
