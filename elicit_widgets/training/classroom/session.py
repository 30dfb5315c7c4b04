"""A class member's session: an interview with a nickname and points, but no correction."""

from typing import Any

import msgspec

from elicit_widgets.interview.screen_builder import InterviewScreenBuilder
from elicit_widgets.interview.session import InterviewSession
from elicit_widgets.question_views.answer_form import ExpertAnswerView
from elicit_widgets.question_views.response import QuestionResponse
from elicit_widgets.study.state.state import CLASS_PURPOSE
from elicit_widgets.study.study import Study
from elicit_widgets.training.classroom.record import (
    assign_nicknames,
    build_member_score_table,
    score_member_answers,
)
from elicit_widgets.training.question_bank import find_built_in_question
from elicit_widgets.training.scoring import describe_points
from elicit_widgets.ui.blocks import Block, Screen, Table, Text


def create_interview_session(study: Study, expert: str, **options: Any) -> InterviewSession:
    """Create a `ClassMemberSession` if `study` is a calibration class, else an `ExpertSession`."""
    session_class = (
        ClassMemberSession
        if study.get_current_state().purpose == CLASS_PURPOSE
        else InterviewSession
    )
    return session_class(study, expert, **options)


class ClassMemberSession(InterviewSession):
    """The interview session of a class member, which shows points and offers no correction."""

    fits_correction = shows_advice = False  # or following the correction would decide the ranking

    def _build_screen(self) -> Screen:
        return ClassMemberScreenBuilder(self).build_screen()


class ClassMemberScreenBuilder(InterviewScreenBuilder):
    """Builds a class member's screen, adding a nickname, points and unit warnings."""

    def __init__(self, session: InterviewSession) -> None:
        super().__init__(session)
        revealed = [
            question
            for question in session.visible_questions
            if session.disclosure.get_revealed_truth(question.id) is not None
        ]
        self._scores = score_member_answers(self.state, session.expert, revealed)

    def build_screen(self) -> Screen:
        screen = super().build_screen()
        if not self._scores or self.session.shows_briefing:
            return screen
        detail = [
            *screen.panels.get("detail", []),
            Table(build_member_score_table(self.state, self._scores)),
        ]
        return msgspec.structs.replace(screen, panels={**screen.panels, "detail": detail})

    def format_title(self) -> str:
        nickname = assign_nicknames(self.state).get(self.session.expert)
        return (
            f"{super().format_title()} ({nickname} on the projector)"
            if nickname
            else super().format_title()
        )

    def build_answer_feedback_blocks(
        self, question_id: str, response: QuestionResponse, view: ExpertAnswerView
    ) -> list[Block]:
        blocks, question = (
            super().build_answer_feedback_blocks(question_id, response, view),
            self.state.questions[question_id],
        )
        if question_id in self._scores and not self.session.what_if:
            total = sum(score.points for score in self._scores.values())
            blocks += [
                Text(describe_points(self._scores[question_id])),
                Text(f"Your total is {total:.0f} of a possible {100 * len(self._scores)}."),
            ]
        entry = find_built_in_question(question)
        is_editable = self.session.answer_buffer.can_edit(question_id)
        if entry and is_editable and (warning := entry.get_unit_warning(response.value)):
            blocks.insert(0, Text(warning, "warning"))
        return blocks
