"""Text that describes the bins of a histogram question."""

from collections.abc import Sequence
from itertools import pairwise

from elicit_widgets.formatting import append_unit, format_percentiles, format_quantity
from elicit_widgets.study.question import Question


def list_bin_labels(question: Question) -> list[str]:
    """Return a label for each bin of `question`, such as "1 m to 2 m" or "Above 3 m"."""
    low, high = question.bounds
    cuts = [format_quantity(cut, question.unit) for cut in question.cuts]
    return [
        f"Up to {cuts[0]}"
        if low is None
        else f"{format_quantity(low, question.unit)} to {cuts[0]}",
        *(f"{start} to {end}" for start, end in pairwise(cuts)),
        f"Above {cuts[-1]}"
        if high is None
        else f"{cuts[-1]} to {format_quantity(high, question.unit)}",
    ]


def describe_used_open_bins(question: Question, values: Sequence[Sequence[float]]) -> list[str]:
    """Return a sentence on the assumed edge of each open bin that has probability in `values`."""
    edges = question.kind_definition.get_bin_edges(question)
    edge_labels, sentences = format_percentiles(edges), []
    for index in question.kind_definition.list_open_bin_indices(question):
        if any(value[index] for value in values):
            side, cut, edge = (
                ("above", edges[-2], edge_labels[-1])
                if index
                else ("below", edges[1], edge_labels[0])
            )
            sentences.append(
                f"The open bin {side} {format_quantity(cut, question.unit)} is assumed to end at "
                f"{append_unit(edge, question.unit)}."
            )
    return sentences
