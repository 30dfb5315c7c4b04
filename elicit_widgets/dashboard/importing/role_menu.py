"""The options of the role menu above each column of an imported table."""

from collections.abc import Iterable

from elicit_widgets.formats.tables.headers import IGNORE, format_level_header
from elicit_widgets.formats.tables.mapping import ColumnRole
from elicit_widgets.formatting import format_ordinal

_COMMON_LEVELS = (0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95)
_OTHER_LOW_LEVELS = (0.01, 0.025, 0.15, 0.17, 0.2, 0.3, 0.33, 0.4)
_KEY_ROLES = {
    "expert": "Expert",
    "name_part": "Surname or team",
    "question": "Question",
    "round": "Round",
    "timestamp": "Time",
    "rationale": "Rationale",
}
_ROLES_BY_GROUP = {
    "Other answers": {
        "probability": "Probability, 0 to 1",
        "percent": "Percent probability",
        "chips": "Chips in a bin",
        "low": "Lowest (four steps)",
        "high": "Highest (four steps)",
        "best": "Best guess (four steps)",
        "confidence": "Confidence (four steps)",
    },
    "If an answer takes several rows": {
        "level": "Level or bin",
        "outcome": "Outcome",
        "bin_low": "Lower edge of a bin",
        "bin_high": "Upper edge of a bin",
        "value": "Value",
    },
    "About the question": {
        "text": "Wording",
        "unit": "Unit",
        "truth": "True value",
        "scale": "Scale, linear or log",
        "lower_bound": "Lower bound",
        "upper_bound": "Upper bound",
        "short_title": "Short title",
    },
}
# These are listed only for a column that already has one.
_DETECTED_ROLES = {
    "metadata": "Metadata",
    "email": "E-mail",
    "id": "Response id",
    "finished": "Whether it is finished",
    "lower_limit": "Lower plausible limit",
    "upper_limit": "Upper plausible limit",
}


def get_role_name(column: ColumnRole) -> str:
    """Return the role menu's value for `column`, which `parse_role_name` reads."""
    if isinstance(column.field, float):
        return format_level_header(column.field)
    names = {
        "unassigned": "",
        "ignored": IGNORE,
        "metadata": "metadata",
        "time": "timestamp",
        "question": "question",
    }
    return names.get(column.role, column.field)


def _label_levels(levels: Iterable[float]) -> dict[str, str]:
    return {
        format_level_header(level): f"{format_ordinal(level)} percentile"
        for level in sorted(levels)
    }


def build_role_groups(
    column: ColumnRole, study_levels: Iterable[float], is_queried: bool
) -> dict[str, dict[str, str]]:
    """Return the role menu's labels by value, in groups. The value "" leaves the role open."""
    levels = {*_COMMON_LEVELS, *study_levels}
    levels |= {column.field} if isinstance(column.field, float) else set()
    other_levels = {*_OTHER_LOW_LEVELS, *(round(1 - level, 3) for level in _OTHER_LOW_LEVELS)}
    if is_queried:
        unused = {"": "Choose…", IGNORE: "Not used"}
    else:
        unused = {"" if column.role == "unassigned" else IGNORE: "Not used"}
    groups = {
        "": unused | _KEY_ROLES,
        "Percentiles": _label_levels(levels),
        **_ROLES_BY_GROUP,
        "Other percentiles": _label_levels(other_levels - levels),
    }
    if not any((name := get_role_name(column)) in labels for labels in groups.values()):
        groups[""][name] = _DETECTED_ROLES.get(name, name.replace("_", " ").capitalize())
    return groups
