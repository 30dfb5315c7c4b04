"""The registry of the dashboard's tabs, by workflow stage. Each is imported when first shown."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from elicit_widgets.dashboard.model import DashboardModel
from elicit_widgets.study.state.state import CLASS_PURPOSE, StudyState
from elicit_widgets.ui.form_page import FormPage
lazy from elicit_widgets.dashboard.tabs.classroom import ClassroomTab
lazy from elicit_widgets.dashboard.tabs.debrief import ExpertDebriefTab
lazy from elicit_widgets.dashboard.tabs.distributions import FittedDistributionsTab
lazy from elicit_widgets.dashboard.tabs.files import ExportFilesTab, SendQuestionnaireTab
lazy from elicit_widgets.dashboard.tabs.importing import ImportTab
lazy from elicit_widgets.dashboard.tabs.prepare import PrepareStudyTab
lazy from elicit_widgets.dashboard.tabs.progress import AnswerProgressTab
lazy from elicit_widgets.dashboard.tabs.questions import QuestionResultsTab
lazy from elicit_widgets.dashboard.tabs.rationales import RationaleReviewTab
lazy from elicit_widgets.dashboard.tabs.room import RoomTab
lazy from elicit_widgets.dashboard.tabs.scores import ExpertScoresTab
lazy from elicit_widgets.dashboard.tabs.summary import StudySummaryTab
lazy from elicit_widgets.dashboard.tabs.validation import CrossValidationTab, RobustnessTab
lazy from elicit_widgets.report.feedback_sheets import render_feedback_zip_and_lock_answers
lazy from elicit_widgets.report.results_export import serialize_samples

STAGES = {
    "class": "Class",
    "prepare": "Prepare",
    "collect": "Collect",
    "discuss": "Discuss",
    "results": "Results",
}
PageFactory = Callable[[DashboardModel], FormPage]


class TabDefinition(NamedTuple):
    """Describes a dashboard tab and how to create its page.

    Attributes:
        is_presentable: Whether the tab can be shown without names and truths.
        settings: The analysis settings above the tab: "pool", "corrections" for both, or "".
        is_applicable: Returns whether the tab is offered for a study's state.
    """

    stage: str
    title: str
    create_page: PageFactory
    is_presentable: bool = False
    settings: str = ""
    is_applicable: Callable[[StudyState], bool] = lambda _: True


def preload_slow_tab_modules() -> None:
    """Resolve the lazy imports that would delay a tab's first display."""
    _ = PrepareStudyTab, ExpertDebriefTab


def _create_classroom_tab(model: DashboardModel) -> FormPage:
    return ClassroomTab(model, render_feedback_zip_and_lock_answers)


def _create_prepare_tab(model: DashboardModel) -> FormPage:
    return PrepareStudyTab(model.study, partial(setattr, model, "dry_run", True))


def _create_room_tab(model: DashboardModel) -> FormPage:
    return RoomTab(model.study, model.download_file, lambda: model.presenting)


def _create_distributions_tab(model: DashboardModel) -> FormPage:
    return FittedDistributionsTab(model, serialize_samples)


def _has_seeds(state: StudyState) -> bool:
    return any(question.is_seed for question in state.list_included_questions())


def _has_percentile_seeds(state: StudyState) -> bool:
    return any(question.is_percentile_seed for question in state.list_included_questions())


def _has_quantity_questions(state: StudyState) -> bool:
    return any(question.kind_definition.is_quantity for question in state.list_included_questions())


TABS = {
    "class": TabDefinition(
        "class",
        "Class",
        _create_classroom_tab,
        True,
        is_applicable=lambda state: state.purpose == CLASS_PURPOSE,
    ),
    "prepare": TabDefinition("prepare", "Prepare", _create_prepare_tab),
    "progress": TabDefinition("collect", "Progress", lambda model: AnswerProgressTab(model), True),
    "room": TabDefinition("collect", "Room", _create_room_tab, True),
    "send": TabDefinition("collect", "Send", lambda model: SendQuestionnaireTab(model)),
    "import": TabDefinition("collect", "Import", lambda model: ImportTab(model.study)),
    "questions": TabDefinition(
        "discuss", "Questions", lambda model: QuestionResultsTab(model), True, "corrections"
    ),
    "rationales": TabDefinition(
        "discuss", "Rationales", lambda model: RationaleReviewTab(model.study)
    ),
    "debrief": TabDefinition("discuss", "Debrief", lambda model: ExpertDebriefTab(model)),
    "summary": TabDefinition(
        "results", "Summary", lambda model: StudySummaryTab(model), settings="pool"
    ),
    "distributions": TabDefinition(
        "results", "Distributions", _create_distributions_tab, True, "pool", _has_quantity_questions
    ),
    "scores": TabDefinition(
        "results", "Scores", lambda model: ExpertScoresTab(model), False, "pool", _has_seeds
    ),
    "robustness": TabDefinition(
        "results",
        "Robustness",
        lambda model: RobustnessTab(model),
        False,
        "pool",
        _has_percentile_seeds,
    ),
    "validation": TabDefinition(
        "results",
        "Validation",
        lambda model: CrossValidationTab(model),
        False,
        "pool",
        _has_percentile_seeds,
    ),
    "files": TabDefinition(
        "results", "Files", lambda model: ExportFilesTab(model), settings="corrections"
    ),
}


def choose_initial_tab(state: StudyState) -> str:
    """Return the id of the tab that matches the study's current stage of work."""
    if state.purpose == CLASS_PURPOSE:
        return "class"
    if not state.questions:
        return "prepare"
    if len(state.experts) == 1 and state.revealed:
        return "debrief"
    question_ids, experts = (
        [question.id for question in state.list_included_questions()],
        state.list_included_experts(),
    )
    is_done = bool(experts) and all(
        (latest := state.get_latest_answer(expert, question_id)) and not latest.draft
        for expert in experts
        for question_id in question_ids
    )
    has_started_round = all(
        any(
            answer.round == state.round
            for answer in state.list_answers_by_question_then_expert(
                question_ids, [expert], state.round
            )
            if answer
        )
        for expert in experts
    )
    return "summary" if is_done and has_started_round else "progress"
