"""The logic that roulette and histogram questions share: an answer has one mass per bin.

The bin edges are the question's bounds and cuts.
"""

from abc import abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from math import inf, isfinite
from typing import Any, ClassVar

from msgspec import field

from elicit_widgets.errors import InputError
from elicit_widgets.formatting import round_significant
from elicit_widgets.study.kinds.base import CdfPoints, Levels, QuestionKind
from elicit_widgets.study.kinds.fields import AnswerFields, QuestionFields, QuestionKindOptions
from elicit_widgets.study.values import Finite, convert_unit_value, parse_increasing_numbers

DEFAULT_BIN_COUNT = 10


class BinnedQuestionOptions(QuestionKindOptions, frozen=True):
    """The inner bin edges of a question."""

    cuts: tuple[Finite, ...] = field(name="cuts", default=())


def list_edges_between_limits(question: QuestionFields) -> tuple[float, ...]:
    """Return the cuts of `question` between its limits, which may be infinite."""
    low, high = question.limits
    return (low, *question.cuts, high)


def format_bin_name(low: float | None, high: float | None) -> str:
    """Format the bin from `low` to `high` as "(low, high]", the notation of R and SHELF.

    None is an open end, as in "(-inf, 1]" and "(3, inf)".
    """
    start = f"({-inf if low is None else low:.15g}"
    return f"{start}, inf)" if high is None else f"{start}, {high:.15g}]"


def interpolate_value(low: float, high: float, fraction: float, log: bool) -> float:
    """Return the value at `fraction` of the way from `low` to `high`, geometrically if `log`."""
    return float(low * (high / low) ** fraction) if log else low + (high - low) * fraction


def is_finite_on_scale(value: float, log: bool) -> bool:
    """Return whether `value` is finite or, if `log`, has a finite logarithm."""
    return isfinite(value) and (value > 0 or not log)


class BinnedQuestionKind(QuestionKind):
    """Base class for kinds whose answer is a tuple with one mass per bin.

    Attributes:
        max_bin_count: The largest number of bins that a question may have.
    """

    spec = BinnedQuestionOptions
    defining_fields = ("cuts", "bounds")
    gives_percentiles = True
    max_bin_count: ClassVar[int]

    @abstractmethod
    def list_stated_edges(self, question: QuestionFields) -> tuple[float | None, ...]:
        """Return the bin edges that experts see and answers store, with None for an open end."""

    @abstractmethod
    def get_empty_tail_mass(self, value: Any) -> float:
        """Return the mass, in the unit of `value`, that a fit assumes for each empty tail."""

    def parse_kind_options(self, question: QuestionFields) -> dict[str, Any]:
        label, (low, high) = f"question {question.id!r}", question.limits
        cuts = (
            ()
            if question.cuts is None
            else parse_increasing_numbers(question.cuts, f"The cuts of {label}")
        )
        if not cuts:
            if not all(is_finite_on_scale(limit, question.log) for limit in (low, high)):
                raise InputError(f"The bins of {label} have an open end, so they need cuts.")
            uniform_cuts = (
                interpolate_value(low, high, index / DEFAULT_BIN_COUNT, question.log)
                for index in range(1, DEFAULT_BIN_COUNT)
            )
            cuts = tuple(round_significant(cut, 12) for cut in uniform_cuts)
        if len(cuts) >= self.max_bin_count:
            raise InputError(f"The cuts of {label} make more than {self.max_bin_count} bins.")
        if cuts[0] <= low or cuts[-1] >= high:
            raise InputError(f"The cuts of {label} must lie between its bounds.")
        question.validate_within_limits("A cut", cuts)
        return {"cuts": cuts}

    def convert_options_unit(self, question: QuestionFields, factor: float) -> dict[str, Any]:
        return {"cuts": tuple(convert_unit_value(cut, factor) for cut in question.cuts)}

    def list_answer_numbers(self, value: Any) -> Sequence[float | None]:
        return tuple(value)

    def is_answer_incomplete(self, value: Any) -> bool:
        return False

    def is_answer_well_formed(self, answer: AnswerFields, levels: Levels) -> bool:
        masses = answer.value
        has_all_bins = isinstance(masses, tuple) and len(masses) == len(answer.cuts) - 1
        return has_all_bins and (
            (answer.draft and self.is_answer_empty(masses))
            or all(mass is not None and mass >= 0 for mass in masses)
        )

    def convert_answer_unit[AnswerT: AnswerFields](self, answer: AnswerT, factor: float) -> AnswerT:
        return answer._replace(cuts=tuple(convert_unit_value(cut, factor) for cut in answer.cuts))

    def get_presentation_fields(self, question: QuestionFields, layout: str = "") -> dict[str, Any]:
        return {"cuts": self.list_stated_edges(question)}

    def answer_matches_question_format(
        self, answer: AnswerFields, question: QuestionFields
    ) -> bool:
        return super().answer_matches_question_format(
            answer, question
        ) and answer.cuts == self.list_stated_edges(question)

    def compute_percentiles(
        self, value: Any, question: QuestionFields, levels: Levels
    ) -> tuple[float, ...]:
        """Return the percentiles of the masses in `value`, which are uniform within each bin.

        A level that falls in a run of empty bins maps to the midpoint of that run.
        """
        bin_edges = self.get_bin_edges(question)
        totals = [0.0, *(round(total, 9) for total in accumulate(value))]

        def interpolate_quantile(edge_index: int, target: float) -> float:
            fraction = (target - totals[edge_index - 1]) / (
                totals[edge_index] - totals[edge_index - 1]
            )
            return interpolate_value(
                bin_edges[edge_index - 1], bin_edges[edge_index], fraction, question.log
            )

        quantiles = []
        for level in levels:
            target = round(level * totals[-1], 9)
            first, last = (
                interpolate_quantile(bisect(totals, target), target)
                for bisect in (bisect_left, bisect_right)
            )
            quantiles.append(
                round_significant(interpolate_value(first, last, 0.5, question.log), 14)
            )
        return tuple(quantiles)

    def compute_cdf_points(self, value: Any, question: QuestionFields, levels: Levels) -> CdfPoints:
        """Return CDF points at the cuts, with `get_empty_tail_mass` in each empty tail.

        That mass is needed because no fitted distribution has zero mass in a tail.
        """
        nonempty = [index for index, mass in enumerate(value) if mass]
        first, last, tail_mass = nonempty[0], nonempty[-1], self.get_empty_tail_mass(value)
        totals = [tail_mass, *accumulate(value[first:last]), sum(value) - tail_mass]
        edges = list_edges_between_limits(question)[first : last + 2]
        points = [
            (edge, level)
            for edge, total in zip(edges, totals, strict=True)
            if edge not in question.limits and 0 < (level := total / sum(value)) < 1
        ]
        if len({level for _, level in points}) < 3:
            return super().compute_cdf_points(value, question, levels)
        return CdfPoints(*map(tuple, zip(*points, strict=True)))
