"""Renders the experts' private feedback sheets."""

import io
import re
import zipfile

from elicit_widgets.analysis.correction.seed_record import ExpertSeedAnswers
from elicit_widgets.analysis.probabilities import (
    get_outcome_labels,
    get_outcome_probabilities,
    is_event_question,
)
from elicit_widgets.errors import InputError
from elicit_widgets.formatting import Table, format_exact_percent, format_number
from elicit_widgets.question_views import create_answer_form
from elicit_widgets.question_views.calibration_plots import CALIBRATION_CURVE_HELP
from elicit_widgets.question_views.event_feedback import EventCalibrationFeedback
from elicit_widgets.question_views.percentile_feedback import (
    PercentileCalibrationFeedback,
    round_derived_percentiles,
)
from elicit_widgets.report.html_pages import render_template
from elicit_widgets.results.results import StudyResults
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.state import CLASS_PURPOSE, StudyState
from elicit_widgets.study.study import Study
from elicit_widgets.study.values import Value
from elicit_widgets.training.classroom.record import (
    build_member_score_table,
    get_feedback_answers,
    score_member_answers,
)
from elicit_widgets.training.scoring import score_answer


def _format_answer(state: StudyState, question: Question, value: Value) -> str:
    if is_event_question(question):
        probabilities = zip(
            get_outcome_labels(question), get_outcome_probabilities(question, value), strict=True
        )
        return ", ".join(
            f"{format_exact_percent(probability)} for “{outcome}”"
            for outcome, probability in probabilities
        )
    values = state.compute_percentiles(question.id, value)
    display_values = (
        values
        if question.kind_definition.takes_percentiles
        else round_derived_percentiles(values, question)
    )
    entered_text = create_answer_form(state, question, None).describe_entered_values(value)
    prefix = f"{entered_text}. Scored as " if entered_text else ""
    return (
        f"{prefix}{' / '.join(format_number(percentile, 15) for percentile in display_values)} "
        f"{question.unit}"
    ).strip()


def _build_answer_table(state: StudyState, answers: dict[str, Value]) -> Table:
    has_events = any(is_event_question(state.questions[question_id]) for question_id in answers)
    hit_header = "Inside, or leaned the right way" if has_events else "Inside your interval"
    rows = [["No.", "Question", "You said", "True value", hit_header]]
    for number, (question_id, value) in enumerate(answers.items(), 1):
        question = state.questions[question_id]
        hit = score_answer(question, value, state.levels, None).hit
        answer_text, truth = (
            _format_answer(state, question, value),
            question.kind_definition.format_truth(question),
        )
        rows.append(
            [
                str(number),
                question.wording,
                answer_text,
                truth,
                {1.0: "yes", 0.0: "no"}.get(hit, "even"),
            ]
        )
    return rows


def render_feedback_and_lock_answers(study: Study, expert: str, title: str | None = None) -> bytes:
    """Return the HTML feedback sheet of `expert`, and lock the answers whose truths it shows."""
    with study.transaction() as state:
        state.validate_expert_exists(expert)
        if not (answers := get_feedback_answers(state, expert)):
            raise InputError(
                f"{expert} has answered no seed question, so there is no feedback yet."
            )
        questions = [state.questions[question_id] for question_id in answers]
        events = [
            (question, answers[question.id])
            for question in questions
            if is_event_question(question)
        ]
        ranges = {
            question.id: state.compute_percentiles(question.id, answers[question.id])
            for question in questions
            if not is_event_question(question)
        }
        seeds = ExpertSeedAnswers.from_percentiles(state, ranges) if ranges else None
        sets, is_class = [], state.purpose == CLASS_PURPOSE
        if is_class:
            sets = build_member_score_table(state, score_member_answers(state, expert, questions))
        numbers = {question_id: number for number, question_id in enumerate(answers, 1)}
        method = None if is_class else state.settings.method
        sheet = render_template(
            "feedback.html",
            title=f"Feedback for {expert}",
            study=title or StudyResults(study, anonymous=True).title,
            feedback=seeds and PercentileCalibrationFeedback(seeds, method, numbers),
            curve_help=CALIBRATION_CURVE_HELP,
            events=EventCalibrationFeedback(events, not is_class) if events else None,
            sets=sets,
            answers=_build_answer_table(state, answers),
        )
        study.reveal(expert, answers)
    return sheet.encode()


def render_feedback_zip_and_lock_answers(study: Study) -> bytes:
    """Return a ZIP archive with a feedback sheet for each expert who has answered a seed.

    The answers whose truths the sheets show are locked.
    """
    buffer = io.BytesIO()
    with (
        study.transaction() as state,
        zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        experts = [expert for expert in state.experts if get_feedback_answers(state, expert)]
        if not experts:
            raise InputError("Nobody has answered a seed question, so there is no feedback yet.")
        title = StudyResults(study, anonymous=True).title
        for position, expert in enumerate(experts, 1):
            name = re.sub(r"[^\w .@-]", "_", expert)[:60]
            archive.writestr(
                f"{position:02} {name}.html", render_feedback_and_lock_answers(study, expert, title)
            )
    return buffer.getvalue()
