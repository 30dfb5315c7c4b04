"""The presenter for histogram questions, which are analyzed as percentiles."""

from collections.abc import Mapping
from dataclasses import replace

from elicit_widgets.formatting import format_count, round_significant
from elicit_widgets.question_views.binned_presenter import (
    BIN_INPUT_COLUMNS,
    BIN_LABEL_COLUMNS,
    BinnedPresenter,
    build_bin_worksheet_rows,
)
from elicit_widgets.question_views.histogram.bins import describe_used_open_bins, list_bin_labels
from elicit_widgets.question_views.histogram.form import HistogramForm
from elicit_widgets.question_views.presenter import AnswerWorksheet, PanelResultsView, PlotOptions
from elicit_widgets.results.results import StudyResults
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.kinds.histogram import HistogramQuestionKind
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.state import StudyState


class HistogramPresenter(BinnedPresenter):
    """The presenter for histogram questions."""

    kind = HistogramQuestionKind.name
    title = "Histogram"
    description = (
        "A probability for each bin. The end bins may be open. These are scored and pooled."
    )
    form_class = HistogramForm
    hints = {  # noqa: RUF012
        "cuts": "The inner edges, as 1; 2; 5",
        "lower_bound": "Empty for an open bin",
        "upper_bound": "Empty for an open bin",
    }
    method_text = (
        "In histogram questions, experts gave each bin a probability. These were divided by their "
        "sum and spread evenly over their bins"
    )

    def describe_analysis_method(self, results: StudyResults) -> list[str]:
        paragraphs = super().describe_analysis_method(results)
        return paragraphs + results.panel.describe_open_bin_assumption()

    def list_kind_specific_details(self, question: Question) -> list[str]:
        return [f"probabilities of {format_count(len(question.cuts) + 1, 'bin')}"]

    def build_panel_view(
        self, results: StudyResults, question: Question, options: PlotOptions
    ) -> PanelResultsView:
        view, panel = super().build_panel_view(results, question, options), results.panel
        row = [item.id for item in panel.questions].index(question.id)
        open_bin_sentences = describe_used_open_bins(question, panel.histograms[row].tolist())
        return replace(view, sentences=[*view.sentences, *open_bin_sentences])

    def build_answer_sheet(
        self,
        state: StudyState,
        questions: list[Question],
        expert: str,
        initial_answers: Mapping[str, Answer],
    ) -> AnswerWorksheet:
        rows = build_bin_worksheet_rows(
            questions,
            expert,
            initial_answers,
            list_bin_labels,
            lambda probability: round_significant(100 * probability, 15),
        )
        return AnswerWorksheet(
            "Histograms",
            [[*BIN_LABEL_COLUMNS, "percent", "rationale"], *rows],
            input_columns=BIN_INPUT_COLUMNS,
            limits=[(0, 100)] * len(rows),
            hidden_columns=("bin",),
            instructions=[
                "On Histograms, give each range a probability in percent, so that a question's "
                "ranges add up to 100. An empty range counts as 0."
            ],
        )
