"""The base of the presenters for kinds whose answer has one mass per bin."""

from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any, ClassVar

from elicit_widgets.question_views.percentiles import PercentilePresenter
from elicit_widgets.results.results import StudyResults
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.kinds.binned import format_bin_name
from elicit_widgets.study.question import Question

BIN_LABEL_COLUMNS = ("expert", "question", "text", "bin", "range")
BIN_INPUT_COLUMNS = range(len(BIN_LABEL_COLUMNS), len(BIN_LABEL_COLUMNS) + 1)


def build_bin_worksheet_rows(
    questions: list[Question],
    expert: str,
    initial_answers: Mapping[str, Answer],
    list_bin_labels: Callable[[Question], list[str]],
    mass_to_cell: Callable[[float], float],
) -> list[list[Any]]:
    """Return one row per bin of `questions`, for the workbook of `expert`.

    A row has the `BIN_LABEL_COLUMNS`, and then any mass and rationale in `initial_answers`.
    """
    rows: list[list[Any]] = []
    for question in questions:
        initial_answer = initial_answers.get(question.id)
        edges = question.kind_definition.get_presentation_fields(question)["cuts"]
        bins = zip(pairwise(edges), list_bin_labels(question), strict=True)
        for index, (bounds, label) in enumerate(bins):
            rows.append([expert, question.id, question.text, format_bin_name(*bounds), label])
            if initial_answer:
                rows[-1] += [
                    mass_to_cell(initial_answer.value[index]),
                    "" if index else initial_answer.rationale,
                ]
    return rows


class BinnedPresenter(PercentilePresenter):
    """Base class for the presenters of roulette and histogram questions.

    Attributes:
        method_text: The start of the report's sentence on how an answer became a histogram.
    """

    method_text: ClassVar[str]
    fields = ("unit", "truth", "lower_bound", "upper_bound", "cuts")
    advanced_fields = ("scale", "sign")

    def describe_analysis_method(self, results: StudyResults) -> list[str]:
        analysis = "the percentiles of that histogram were analysed like stated ones"
        if results.pool.pooling_method.preserves_support:
            analysis = "the pool is the mixture of those histograms"
        return [*super().describe_analysis_method(results), f"{self.method_text}, and {analysis}."]
