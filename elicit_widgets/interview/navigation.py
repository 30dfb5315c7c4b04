"""Selects an interview's current question, from the expert's and the facilitator's requests."""

from elicit_widgets.errors import InputError
from elicit_widgets.interview.session_state import InterviewSessionState
from elicit_widgets.question_views.response import DONE_STATUSES
from elicit_widgets.study import events
from elicit_widgets.ui import commands


class NavigableSessionState(InterviewSessionState):
    """The session state with the rules that change `current_question_id`.

    A navigation request from the facilitator moves an expert who has finished the current page,
    and is offered to any other. A keystroke can be in transit during that decision, so an edit to
    the previous page reverts an automatic move. js/src/screen/typing-guard.ts keeps that page
    displayed in the meantime.
    """

    def _initialize_navigation(self) -> None:
        state = self.study.state
        self._round, self._seen_request = state.round, state.navigation_request
        self.is_request_offered = self.was_what_if_stopped = self.is_round_new = False
        self._is_position_automatic, self._is_request_deferred = True, False
        self.current_question_id = self._find_resume_question_id()
        if self._is_request_newer_than_bookmark():
            self._follow_or_offer_request()

    def _is_request_newer_than_bookmark(self) -> bool:
        """Return whether the expert has a bookmark, and the last navigation request follows it."""
        state = self.study.state
        if not state.navigation_request or not state.experts.get(self.expert):
            return False
        return not any(
            isinstance(event, events.ResumeQuestionSet)
            and state.resolve_expert_id(event.expert) == self.expert
            for _, event in state.events[state.navigation_request.revision :]
        )

    def _sync_navigation(self) -> None:
        """Apply a removed question, a new round and a new navigation request to the position."""
        state = self.study.state
        is_new_round, self._round = state.round != self._round, state.round
        is_new_request = state.navigation_request != self._seen_request
        self._seen_request = state.navigation_request
        is_removed = self.current_question_id is not None and not self.is_question_asked(
            self.current_question_id
        )
        if is_new_round:
            self.is_round_new, self.is_request_offered = True, False
        if is_removed or not self._had_questions or (is_new_round and not self._is_mid_answer()):
            self._move_automatically(self._find_resume_question_id())
        is_deferred = self.is_request_offered and self._is_request_deferred
        if is_new_request or (is_deferred and self._is_page_read_only()):
            self._follow_or_offer_request()

    def _is_page_read_only(self) -> bool:
        return not any(map(self.answer_buffer.can_edit, self.list_current_page_ids()))

    def _is_mid_answer(self) -> bool:
        """Return whether an edit is in progress, or the current page has an editable draft."""
        buffer = self.answer_buffer
        return self.is_editing or any(
            buffer.can_edit(question_id) and buffer.get_response_status(question_id) == "draft"
            for question_id in self.list_current_page_ids()
        )

    def _is_question_finished(self, question_id: str) -> bool:
        buffer = self.answer_buffer
        if not buffer.can_edit(question_id):
            return True
        response = buffer.get_response(question_id)
        if response.status == "answered":
            return not buffer.create_form(question_id).describe_partial_answer(response.content)
        return response.status in DONE_STATUSES

    def _follow_or_offer_request(self) -> None:
        """Go to the requested question if the current page is finished, or else offer it."""
        page_ids = self.list_current_page_ids()
        is_finished = not self.is_editing and all(map(self._is_question_finished, page_ids))
        self._offer_request()
        if is_finished and self.is_request_offered:
            self._move_automatically(self.get_requested_question_id())
        elif is_finished and self.get_requested_question_id():
            self._stop_what_if_on_editable_page()

    def _offer_request(self) -> None:
        """Offer the requested question, unless it is on the current page."""
        self.is_request_offered = self._is_request_deferred = (
            self.get_requested_question_id() not in (None, *self.list_current_page_ids())
        )

    def _move_automatically(self, question_id: str | None) -> None:
        self._is_position_automatic = True
        self._set_current_question(question_id)
        self._stop_what_if_on_editable_page()

    def _set_current_question(self, question_id: str | None) -> None:
        self.current_question_id = question_id
        if self.get_requested_question_id() in self.list_current_page_ids():
            self.is_request_offered = False

    def _stop_what_if_on_editable_page(self) -> None:
        """Leave what-if mode, which would discard the answer that the facilitator asks for."""
        if self.what_if and not self._is_page_read_only():
            self.what_if = False
            self.was_what_if_stopped = True

    def _go_to_question(self, question_id: str | None, origin_id: str | None = None) -> None:
        """Go to `question_id` at the expert's request, which was made on the page of `origin_id`.

        The request is ignored if an automatic move has left that page in the meantime.
        """
        if self._is_position_automatic and origin_id not in (None, *self.list_current_page_ids()):
            return
        if question_id is not None and not self.is_question_asked(question_id):
            raise InputError("That question is no longer asked.")
        was_offered = self.is_request_offered
        if question_id is None and was_offered:
            question_id = self.get_requested_question_id()
        self._is_position_automatic = self._is_request_deferred = self._is_briefing_open = False
        self.is_round_new = self.was_what_if_stopped = False
        self._set_current_question(question_id)
        if was_offered and not self.is_request_offered:
            self._stop_what_if_on_editable_page()

    def _update_position_after_edit(self, question_id: str, edit: commands.EditAnswer) -> None:
        """Revert an automatic move that `edit` shows to be premature, or make a deferred one."""
        if question_id in self.list_current_page_ids():
            if edit.is_delayed and self.is_request_offered and self._is_request_deferred:
                self._follow_or_offer_request()
            return
        is_still_answering = not edit.is_delayed or not self._is_question_finished(question_id)
        if (
            self._is_position_automatic
            and is_still_answering
            and self.is_question_asked(question_id)
        ):
            was_requested = self.get_requested_question_id() in self.list_current_page_ids()
            self.current_question_id = question_id
            if was_requested:
                self._offer_request()

    def _find_resume_question_id(self) -> str | None:
        """Return the id of the bookmarked question, or else of the first one left to answer."""
        state, question_ids = self.study.state, [question.id for question in self.visible_questions]
        self._had_questions = bool(question_ids)
        if (
            bookmark := state.experts.get(self.expert, "")
        ) in question_ids and not state.is_question_closed(bookmark):
            return bookmark
        buffer = self.answer_buffer
        for question_id in question_ids:
            if buffer.needs_review(question_id) or (
                buffer.can_edit(question_id)
                and buffer.get_response_status(question_id) not in DONE_STATUSES
            ):
                return question_id
        return self.get_requested_question_id() or (question_ids[0] if question_ids else None)
