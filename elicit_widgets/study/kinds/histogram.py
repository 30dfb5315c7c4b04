"""Histogram questions, which ask for the probability of each bin. An end bin may be open."""

from collections.abc import Sequence
from typing import Any

from elicit_widgets.errors import InputError
from elicit_widgets.formatting import round_significant
from elicit_widgets.study.kinds.base import Levels
from elicit_widgets.study.kinds.binned import (
    BinnedQuestionKind,
    interpolate_value,
    is_finite_on_scale,
    list_edges_between_limits,
)
from elicit_widgets.study.kinds.event import find_probability_sum_error, parse_optional_probability
from elicit_widgets.study.kinds.fields import QuestionFields
from elicit_widgets.study.values import MAX_MAGNITUDE, Value, parse_iterable_as_tuple

OPEN_BIN_WIDTH_RATIO = 2  # an open bin's assumed width, relative to the adjacent bin's
_MAX_EMPTY_TAIL_PROBABILITY = 0.005  # the largest probability that rounds to 0%


def _compute_closing_edge(cut: float, adjacent_edge: float, question: QuestionFields) -> float:
    """Return the assumed outer edge of the open bin at `cut`, within the limits of `question`.

    The adjacent bin spans from `cut` to `adjacent_edge`. If that bin is open too, the result is the
    limit, which `parse_kind_options` has checked to be finite.
    """
    low, high = question.limits
    if not is_finite_on_scale(adjacent_edge, question.log):
        return low if adjacent_edge > cut else high
    edge = interpolate_value(cut, adjacent_edge, -OPEN_BIN_WIDTH_RATIO, question.log)
    minimum = 1 / MAX_MAGNITUDE if question.log else -MAX_MAGNITUDE
    return min(max(round_significant(edge, 14), low, minimum), high, MAX_MAGNITUDE)


class HistogramQuestionKind(BinnedQuestionKind):
    """The histogram question kind, whose answer is a tuple with one probability per bin."""

    name = "histogram"
    max_bin_count = 100

    def parse_kind_options(self, question: QuestionFields) -> dict[str, Any]:
        options = super().parse_kind_options(question)
        has_finite_limit = any(is_finite_on_scale(limit, question.log) for limit in question.limits)
        if len(options["cuts"]) == 1 and not has_finite_limit:
            raise InputError(
                f"Both bins of question {question.id!r} are open, so they give no distribution. "
                "Add a cut or a bound."
            )
        return options

    def list_stated_edges(self, question: QuestionFields) -> tuple[float | None, ...]:
        low, high = question.bounds
        return (low, *question.cuts, high)

    def list_open_bin_indices(self, question: QuestionFields) -> list[int]:
        """Return the indices of the end bins of `question` with no finite width on its scale."""
        return [
            index
            for index, bound in zip((0, len(question.cuts)), question.bounds, strict=True)
            if bound is None or not is_finite_on_scale(bound, question.log)
        ]

    def get_bin_edges(self, question: QuestionFields) -> Sequence[float]:
        """Return finite bin edges for `question`, closing each open bin at its assumed width."""
        edges = list(list_edges_between_limits(question))
        open_indices = self.list_open_bin_indices(question)
        if 0 in open_indices:
            edges[0] = _compute_closing_edge(edges[1], edges[2], question)
        if len(question.cuts) in open_indices:
            edges[-1] = _compute_closing_edge(edges[-2], edges[-3], question)
        return tuple(edges)

    def get_answer_schema(self, question: QuestionFields, levels: Levels) -> Sequence[float | str]:
        # The name distinguishes these bins from the same bins in a roulette question.
        edges = self.list_stated_edges(question)
        return (self.name, *("open" if edge is None else edge for edge in edges))

    def parse_answer_value(
        self, raw_value: object, question: QuestionFields, levels: Levels
    ) -> Value:
        label, bin_count = f"The answer to {question.id!r}", len(question.cuts) + 1
        probabilities = tuple(
            parse_optional_probability(item, f"Each value in the answer to {question.id!r}")
            for item in parse_iterable_as_tuple(raw_value, label)
        )
        if len(probabilities) != bin_count:
            raise InputError(
                f"{label} needs probabilities for {bin_count} bins, not {len(probabilities)}."
            )
        if self.is_answer_empty(probabilities):
            return probabilities
        return tuple(probability or 0.0 for probability in probabilities)

    def find_answer_error(self, value: Any, question: QuestionFields, levels: Levels) -> str | None:
        return find_probability_sum_error(probability or 0.0 for probability in value)

    def get_empty_tail_mass(self, value: Any) -> float:
        nonzero: list[float] = [probability for probability in value if probability]
        return min(_MAX_EMPTY_TAIL_PROBABILITY, nonzero[0] / 4, nonzero[-1] / 4)
