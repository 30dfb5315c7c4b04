"""The presenter for roulette questions, which are analyzed as percentiles."""

from collections.abc import Mapping

from elicit_widgets.formatting import format_count
from elicit_widgets.question_views.binned_presenter import (
    BIN_INPUT_COLUMNS,
    BIN_LABEL_COLUMNS,
    BinnedPresenter,
    build_bin_worksheet_rows,
)
from elicit_widgets.question_views.presenter import AnswerWorksheet
from elicit_widgets.question_views.roulette.form import RouletteForm, list_bin_labels
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.kinds.roulette import MAX_CHIPS, RouletteQuestionKind
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.state import StudyState


class RoulettePresenter(BinnedPresenter):
    """The presenter for roulette (chips and bins) questions."""

    kind = RouletteQuestionKind.name
    title = "Roulette"
    description = "Chips placed in bins between two bounds. These are scored and pooled."
    form_class = RouletteForm
    hints = {"cuts": "Empty for ten equal bins"}  # noqa: RUF012
    method_text = (
        "In roulette questions, experts placed chips in bins. Each bin's chips were spread evenly "
        "over it"
    )

    def list_kind_specific_details(self, question: Question) -> list[str]:
        return [f"chips in {format_count(len(question.cuts) + 1, 'bin')}"]

    def build_answer_sheet(
        self,
        state: StudyState,
        questions: list[Question],
        expert: str,
        initial_answers: Mapping[str, Answer],
    ) -> AnswerWorksheet:
        rows = build_bin_worksheet_rows(questions, expert, initial_answers, list_bin_labels, int)
        return AnswerWorksheet(
            "Chips",
            [[*BIN_LABEL_COLUMNS, "chips", "rationale"], *rows],
            input_columns=BIN_INPUT_COLUMNS,
            limits=[(0, MAX_CHIPS)] * len(rows),
            hidden_columns=("bin",),
            instructions=[
                "On Chips, spread about 20 over a question's ranges. Each has equal probability."
            ],
        )
