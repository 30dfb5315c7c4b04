"""Text that describes an interval question's ranges and the inconsistencies in an answer."""

from collections.abc import Mapping
from math import inf

from elicit_widgets.formatting import format_exact_percent, format_list, format_quantity
from elicit_widgets.stats.intervals.design import IntervalSurveyDesign
from elicit_widgets.study.kinds.intervals import INTERVAL_LETTERS, convert_range_names_to_spans
from elicit_widgets.study.question import Question

IntervalProbabilities = Mapping[str, float]
_TOLERANCE = 1e-9


def describe_interval(question: Question, interval: str) -> str:
    """Describe `interval`, such as "BC", with the cut points and unit of `question`."""
    ((start, end),) = convert_range_names_to_spans([interval])
    cuts = [format_quantity(cut, question.unit) for cut in question.cuts]
    if start == 0:
        return f"less than {cuts[end - 1]}"
    if end > len(cuts):
        return f"more than {cuts[start - 1]}"
    return f"between {cuts[start - 1]} and {cuts[end - 1]}"


def _find_max_sum_disjoint_subintervals(
    interval: str, answer: IntervalProbabilities
) -> tuple[float, list[str]]:
    """Return the sum and names of the disjoint subintervals of `interval` with the largest sum."""
    best: list[tuple[float, list[str]]] = [(0.0, [])]  # one entry per prefix of `interval`
    for end in range(1, len(interval) + 1):
        choices = [best[-1]]
        for start in range(end):
            part = interval[start:end]
            if part != interval and part in answer:
                total, parts = best[start]
                choices.append((total + answer[part], [*parts, part]))
        best.append(max(choices, key=lambda choice: round(choice[0], 12)))
    return best[-1]


def _find_min_sum_cover(interval: str, answer: IntervalProbabilities) -> tuple[float, list[str]]:
    """Return the sum and names of the intervals that jointly cover `interval` at the least sum.

    An interval that alone contains `interval` is ignored. With no cover, the sum is infinite.
    """
    best: list[tuple[float, list[str]]] = [(0.0, [])]
    for letter in interval:
        choices: list[tuple[float, list[str]]] = [(inf, [])]
        for part, probability in answer.items():
            if letter in part and interval not in part:
                total, parts = best[max(0, interval.find(part[0]))]
                choices.append((total + probability, [*parts, part]))
        best.append(min(choices, key=lambda choice: round(choice[0], 12)))
    return best[-1]


def _find_inconsistencies(
    question: Question, answer: IntervalProbabilities
) -> list[tuple[float, str]]:
    """Return the size and the description of each inconsistency in `answer`.

    The descriptions use only sums, so that they never quote a negative probability.
    """
    full_range = INTERVAL_LETTERS[: len(question.cuts) + 1]
    labels = {
        name: f"“{describe_interval(question, name)}” ({format_exact_percent(answer[name])})"
        for name in answer
    }
    inconsistencies = []
    for interval, probability in {full_range: 1.0, **answer}.items():
        total, parts = _find_max_sum_disjoint_subintervals(interval, answer)
        if total > probability + _TOLERANCE:
            parts_text = format_list(labels[part] for part in parts)
            if len(parts) == 1:
                sentence = f"{parts_text} is part of {labels[interval]}, yet got more."
            elif interval == full_range:
                sentence = (
                    f"{parts_text} do not overlap. These add up to {format_exact_percent(total)}, "
                    f"over 100%."
                )
            else:
                sentence = (
                    f"{parts_text} add up to {format_exact_percent(total)}, yet lie within "
                    f"{labels[interval]}."
                )
            inconsistencies.append((total - probability, sentence))
        total, parts = _find_min_sum_cover(interval, answer)
        if total < probability - _TOLERANCE:
            parts_text = format_list(labels[part] for part in parts)
            covered = labels.get(interval, "every possibility")
            sentence = (
                f"{parts_text} cover {covered}. These add up to only {format_exact_percent(total)}."
            )
            inconsistencies.append((probability - total, sentence))
    return inconsistencies


def describe_inconsistencies(
    question: Question, answer: IntervalProbabilities, max_count: int = 3
) -> list[str]:
    """Return sentences that describe the `max_count` largest inconsistencies in `answer`."""
    inconsistencies = sorted(
        _find_inconsistencies(question, answer), key=lambda item: -round(item[0], 12)
    )
    sentences = [sentence for _, sentence in inconsistencies]
    if len(sentences) > max_count:
        return [
            *sentences[:max_count],
            f"And {len(sentences) - max_count} more, none of them larger.",
        ]
    if sentences:
        return sentences
    design = IntervalSurveyDesign.from_answers(
        [convert_range_names_to_spans(answer)], [list(answer.values())], len(question.cuts) + 1
    )
    if design.coherent_mask[0]:
        return ["No answer contradicts another."]
    return ["These probabilities cannot all hold at once: the ranges that overlap disagree."]
