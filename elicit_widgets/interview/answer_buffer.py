"""A write buffer for one expert's answers, with an undo stack."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from elicit_widgets.errors import InputError
from elicit_widgets.question_views import create_answer_form
from elicit_widgets.question_views.answer_form import AnswerForm
from elicit_widgets.question_views.response import QuestionResponse
from elicit_widgets.study.study import Study
from elicit_widgets.ui.form_content import FormValues


@dataclass(frozen=True)
class _UndoEntry:
    """One undoable change. Consecutive edits with the same `gesture` are merged into one entry."""

    question_id: str
    gesture: str
    before: QuestionResponse
    after: QuestionResponse


class AnswerWriteBuffer:
    """Holds an expert's edits until `save` stores them, so that a failed write loses nothing."""

    def __init__(self, study: Study, expert: str) -> None:
        self.study, self.expert = study, expert
        self.pending: dict[str, QuestionResponse] = {}
        self._pending_rounds: dict[str, int] = {}  # the round of each response in `pending`
        self._written_contents: dict[str, FormValues] = {}  # as stored by the last `save`
        self._undo_stack: list[_UndoEntry] = []

    def apply_renames_and_drop_stale_edits(
        self, expert: str, resolve_question_id: Callable[[str], str], since_revision: int
    ) -> dict[str, QuestionResponse]:
        """Update renamed ids, and pop the edits to questions redefined since `since_revision`."""
        semantic_revisions = self.study.state.semantic_revisions
        self.expert = expert
        renamed = {
            resolve_question_id(question_id): response
            for question_id, response in self.pending.items()
        }
        self.pending = {
            question_id: response
            for question_id, response in renamed.items()
            if semantic_revisions.get(question_id, since_revision) < since_revision
        }
        undoable_ids = {entry.question_id for entry in self._undo_stack}
        if any(resolve_question_id(question_id) != question_id for question_id in undoable_ids):
            self._undo_stack = [
                replace(entry, question_id=resolve_question_id(entry.question_id))
                for entry in self._undo_stack
            ]
        self._pending_rounds = {
            resolve_question_id(question_id): round
            for question_id, round in self._pending_rounds.items()
        }
        return {
            question_id: response
            for question_id, response in renamed.items()
            if question_id not in self.pending
        }

    def create_form(self, question_id: str) -> AnswerForm:
        state = self.study.state
        return create_answer_form(state, state.require_question(question_id), self.expert)

    def get_response(self, question_id: str) -> QuestionResponse:
        """Return the pending response to `question_id`, or else the stored one."""
        return self.pending.get(question_id) or self._load_stored_response(question_id)

    def get_response_status(self, question_id: str) -> str:
        """Return the status of the response to `question_id`, without building the response."""
        if question_id in self.pending:
            return self.pending[question_id].status
        return self.study.state.get_answer_status(self.expert, question_id)

    def get_uncorrected_value(self, question_id: str) -> Any:
        """Return the expert's answer to `question_id` from before any adopted correction."""
        if question_id in self.pending:
            return self.pending[question_id].uncorrected_value
        answer = self.study.state.get_uncorrected_answer(self.expert, question_id)
        return answer.value if answer else None

    def can_edit(self, question_id: str) -> bool:
        state = self.study.state
        return not state.is_truth_revealed(
            self.expert, question_id
        ) and not state.is_question_closed(question_id)

    def needs_review(self, question_id: str) -> bool:
        """Return whether the editable answer or skip of `question_id` is from an earlier round."""
        state = self.study.state
        return (
            state.is_review_due(self.expert, question_id)
            and not state.is_question_closed(question_id)
            and question_id not in self.pending
        )

    def confirm_response(self, question_id: str) -> None:
        """Buffer the unchanged response to `question_id` for this round, if it `needs_review`."""
        if self.needs_review(question_id):
            self._set_pending(question_id, self.get_response(question_id))

    def is_last_writer(self, question_id: str) -> bool:
        """Return whether the current response to `question_id` came from this buffer."""
        return question_id in self.pending or (
            self._written_contents.get(question_id) == self.get_response(question_id).content
        )

    def _set_pending(
        self, question_id: str, response: QuestionResponse, round: int | None = None
    ) -> None:
        self.pending[question_id] = response
        self._pending_rounds[question_id] = round or self.study.state.round

    def _validate_editable(self, question_id: str) -> None:
        if self.can_edit(question_id):
            return
        reason = "This answer was locked"
        if not self.study.state.is_truth_revealed(self.expert, question_id):
            reason = "The facilitator closed this question"
        raise InputError(f"{reason} meanwhile, so the change does not count.")

    def _load_stored_response(self, question_id: str) -> QuestionResponse:
        """Return the response to `question_id` without this buffer's pending edit."""
        state, expert = self.study.state, self.expert
        locked = state.is_truth_revealed(expert, question_id)
        answer = (
            state.get_effective_answer(expert, question_id)
            if locked
            else state.get_latest_answer(expert, question_id)
        )
        content, status = (
            self.create_form(question_id).build_form_content(answer),
            state.get_answer_status(expert, question_id),
        )
        if (valid_answer := state.get_valid_answer(expert, question_id)) is None:
            return QuestionResponse(content, status)
        unadjusted = state.get_uncorrected_answer(expert, question_id)
        return QuestionResponse(
            content,
            status,
            valid_answer.value,
            valid_answer.adopted,
            unadjusted and unadjusted.value,
        )

    def compute_edited_response(self, question_id: str, content: FormValues) -> QuestionResponse:
        """Return the response that `content` would produce, without changing the buffer."""
        form, before = self.create_form(question_id), self.get_response(question_id)
        if content.is_empty:
            status = "skipped" if before.status == "skipped" else "open"
            return QuestionResponse(FormValues(rationale=content.rationale), status)
        finished = form.is_complete_and_valid(content)
        content = FormValues(content.value, content.typed, finished, content.rationale)
        if content == before.content:
            return before
        if not finished:
            return replace(before, content=content, status="draft")
        value = form.to_answer_value(content)
        if self._edit_keeps_adopted_flag(question_id, before, value):
            return replace(before, content=content, status="answered", value=value)
        return QuestionResponse(content, "answered", value, uncorrected_value=value)

    def _edit_keeps_adopted_flag(
        self, question_id: str, before: QuestionResponse, value: Any
    ) -> bool:
        """Return whether editing an adopted answer to `value` leaves it marked as adopted.

        Only a rounding does. It is measured from the value first adopted, so that small edits
        cannot add up to a different answer.
        """
        if not before.adopted or value == before.uncorrected_value:
            return False
        adopted_value = before.value
        for answer in reversed(self.study.state.answers.get((self.expert, question_id), [])):
            if answer.adopted:
                adopted_value = answer.value
            elif not answer.draft:
                break
        return self.create_form(question_id).is_rounding_of(value, adopted_value)

    def set_response(
        self,
        question_id: str,
        response: QuestionResponse,
        gesture: str = "",
        round: int | None = None,
    ) -> None:
        """Buffer `response` for `round`, by default the current one, and record it for undo.

        Edits with one `gesture` are undone together.
        """
        before = self.get_response(question_id)
        if response == before:
            return
        self._validate_editable(question_id)
        last_entry = self._prune_and_peek_undo_stack()
        if (
            gesture
            and last_entry
            and (last_entry.question_id, last_entry.gesture) == (question_id, gesture)
        ):
            before = self._undo_stack.pop().before
        if response != before:
            self._undo_stack.append(_UndoEntry(question_id, gesture, before, response))
        self._set_pending(question_id, response, round)

    def _prune_and_peek_undo_stack(self) -> _UndoEntry | None:
        """Pop entries whose answer is locked or changed elsewhere, and return the top or None."""
        while self._undo_stack:
            entry = self._undo_stack[-1]
            question_id = entry.question_id
            is_editable = question_id in self.study.state.questions and self.can_edit(question_id)
            if is_editable and self.get_response(question_id) == entry.after:
                return entry
            self._undo_stack.pop()
        return None

    @property
    def next_undo_question_id(self) -> str | None:
        """The id of the question that `undo` would change, or None."""
        entry = self._prune_and_peek_undo_stack()
        return entry.question_id if entry else None

    def undo(self) -> str | None:
        """Revert the last change and return its question id, or None if there is none."""
        if (entry := self._prune_and_peek_undo_stack()) is None:
            return None
        self._undo_stack.pop()
        self._set_pending(entry.question_id, entry.before)
        return entry.question_id

    def clear_undo_stack(self) -> None:
        self._undo_stack.clear()

    def save(self) -> None:
        """Write the pending responses to the study.

        Raises:
            StorageError: The write failed. The unwritten responses stay pending for a retry.
            InputError: The study rejected a response, which is discarded.
        """
        for question_id in list(self.pending):
            try:
                with self.study.transaction():
                    self._write_response(question_id, self.pending[question_id])
            except InputError:
                del self.pending[question_id], self._pending_rounds[question_id]
                raise
            del self.pending[question_id], self._pending_rounds[question_id]
            self._written_contents[question_id] = self.get_response(question_id).content

    def _write_response(self, question_id: str, response: QuestionResponse) -> None:
        """Append the answers that make `response` current, since the history is append-only."""
        self._validate_editable(question_id)
        stored, content = self._load_stored_response(question_id), response.content

        def append_answer(value: Any, **details: Any) -> None:
            self.study.answer(
                self.expert,
                question_id,
                value,
                rationale=content.rationale,
                round=self._pending_rounds[question_id],
                **details,
            )

        if response.adopted and response.uncorrected_value not in (None, stored.uncorrected_value):
            append_answer(response.uncorrected_value)
        effective = self.study.state.get_effective_answer(self.expert, question_id)
        effective_values = (
            (effective.value, effective.adopted, stored.uncorrected_value)
            if effective
            else (None, False, None)
        )
        finished = response.status in ("answered", "skipped")
        if finished or effective_values != (
            response.value,
            response.adopted,
            response.uncorrected_value,
        ):
            append_answer(response.value, adopted=response.adopted)
        if not finished:
            fields = (
                None if content.is_empty else self.create_form(question_id).to_answer_value(content)
            )
            append_answer(fields, draft=True, typed=list(content.typed))


class WhatIfAnswerBuffer(AnswerWriteBuffer):
    """A buffer for what-if mode.

    Edits overlay `base`, even on locked answers, and are not saved.
    """

    def __init__(self, base: AnswerWriteBuffer) -> None:
        super().__init__(base.study, base.expert)
        self._base = base

    def _load_stored_response(self, question_id: str) -> QuestionResponse:
        return self._base.get_response(question_id)

    def can_edit(self, question_id: str) -> bool:
        return True

    def _edit_keeps_adopted_flag(
        self, question_id: str, before: QuestionResponse, value: Any
    ) -> bool:
        return False  # what-if mode treats every edit as the expert's own answer

    def save(self) -> None:
        pass
