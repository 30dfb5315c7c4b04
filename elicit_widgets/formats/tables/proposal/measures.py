"""Proposes whether the numbers in some columns are probabilities, percentages or chips."""

from collections.abc import Iterable, Sequence

from elicit_widgets.formats.tables.bins import has_two_edges, split_bin_label
from elicit_widgets.formats.tables.table import TableColumn
from elicit_widgets.number_parsing import ODDS, parse_number_candidates


def list_numbers(columns: Iterable[TableColumn]) -> list[float]:
    """Return the numbers in `columns`, with "12%" as 0.12. They only inform a proposal."""
    return [
        min(candidates.values()) / (100 if text.endswith("%") else 1)
        for column in columns
        for text in column.texts
        if (candidates := parse_number_candidates(text))
    ]


def propose_probability_field(columns: Sequence[TableColumn]) -> str:
    """Return "probability" or "percent" for the cells of `columns`, or "" if they are neither."""
    numbers = list_numbers(columns)
    texts = [text for column in columns for text in column.distinct_texts]
    if not all(0 <= number <= 100 for number in numbers):
        return ""
    if not numbers:
        return "probability" if any(map(ODDS.fullmatch, texts)) else ""
    if all("%" in column.heading and not split_bin_label(column.heading) for column in columns):
        return "percent"
    has_fractions = any(
        0 < min(parse_number_candidates(text).values(), default=0) < 1
        for text in texts
        if "%" not in text
    )
    # "0.3" beside "60" may be 30% or 0.3%, so as probabilities each 60 is reported as an error.
    return "percent" if max(numbers) > 1 and not has_fractions else "probability"


def propose_bin_field(
    columns: Sequence[TableColumn], labels: Sequence[str], answer_count: float, is_certain: bool
) -> str:
    """Return what the cells of `columns` hold for the bins `labels`, or "" if that is unclear.

    Args:
        is_certain: Whether the labels are known to be bins, and not periods such as "2020-2030".
    """
    if not any(map(has_two_edges, labels)):
        return propose_probability_field(columns)
    numbers = list_numbers(columns)
    is_closed = all(map(has_two_edges, labels)) and "inf" not in "".join(labels).lower()
    are_counts = is_closed and all(number.is_integer() for number in numbers)
    if are_counts and labels[0].startswith("("):  # as SHELF saves chips
        return "chips"
    mean_total = sum(numbers) / (answer_count or 1)
    for field, total in (("probability", 1), ("percent", 100)):
        if abs(mean_total / total - 1) < (0.1 if is_closed else 0.5):
            return field
    if is_closed and not is_certain and (are_counts or max(numbers) > 1):
        return ""
    return "chips" if are_counts else propose_probability_field(columns) or "probability"
