"""The registry of presenters, which define the form and the result views of each question kind."""

from elicit_widgets.formatting import format_number
from elicit_widgets.question_views.answer_form import AnswerForm
from elicit_widgets.question_views.dependence import DependencePresenter
from elicit_widgets.question_views.event import EventQuestionPresenter, TrueFalsePresenter
from elicit_widgets.question_views.four_step import FourStepPresenter
from elicit_widgets.question_views.histogram import HistogramPresenter
from elicit_widgets.question_views.intervals import IntervalProbabilityPresenter
from elicit_widgets.question_views.percentiles import PercentilePresenter
from elicit_widgets.question_views.presenter import QuestionKindPresenter
from elicit_widgets.question_views.roulette import RoulettePresenter
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.state import StudyState

PRESENTERS: dict[str, QuestionKindPresenter] = {
    presenter.kind: presenter
    for presenter in (
        PercentilePresenter(),
        IntervalProbabilityPresenter(),
        RoulettePresenter(),
        HistogramPresenter(),
        FourStepPresenter(),
        EventQuestionPresenter(),
        TrueFalsePresenter(),
        DependencePresenter(),
    )
}


def get_presenter(question: Question) -> QuestionKindPresenter:
    return PRESENTERS[question.kind]


def create_answer_form(state: StudyState, question: Question, expert: str | None) -> AnswerForm:
    """Create the form that asks `question` of `expert`, or of any expert if `expert` is None."""
    return get_presenter(question).form_class(state, question, expert)


def list_question_details(question: Question) -> list[str]:
    """Return short phrases on the scale, bounds and kind-specific fields of `question`."""
    details = ["log scale"] if question.log else []
    low, high = question.limits
    if question.bounds[0] is not None or question.sign == "positive":
        details.append(f"at least {format_number(low, 15)}")
    if question.bounds[1] is not None:
        details.append(f"at most {format_number(high, 15)}")
    if question.sign == "any":
        details.append("can be negative")
    return details + get_presenter(question).list_kind_specific_details(question)
