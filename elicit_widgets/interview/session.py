"""One expert's interview session, which handles each command and returns the next screen."""

import json
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec
import traitlets

from elicit_widgets.errors import InputError, StorageError, validate_choice
from elicit_widgets.interview.answer_buffer import AnswerWriteBuffer, WhatIfAnswerBuffer
from elicit_widgets.interview.disclosure import ExpertDisclosurePolicy
from elicit_widgets.interview.navigation import NavigableSessionState
from elicit_widgets.interview.notices import build_notice_blocks
from elicit_widgets.interview.question_changes import QuestionChangeTracker
from elicit_widgets.interview.screen_builder import InterviewScreenBuilder
from elicit_widgets.interview.stale_edits import (
    REDEFINED_MESSAGE,
    find_edited_version,
    reconcile_edit,
)
from elicit_widgets.question_views.response import QuestionResponse
from elicit_widgets.stats.correction_methods import METHODS
from elicit_widgets.study.storage.database import use_short_lock_timeout
from elicit_widgets.study.study import Study
from elicit_widgets.ui import commands
from elicit_widgets.ui.blocks import Screen
from elicit_widgets.ui.form_content import FormValues
from elicit_widgets.ui.markdown import MarkdownAssetStore

_MAX_IDLE_REFRESHES = 3  # after this many, an unfinished edit is stored as it is


class InterviewSession(NavigableSessionState):
    """One expert's interview, which executes commands and is independent of any browser.

    Everything in `screen` may be sent to the expert, and a host sends nothing else.

    Args:
        study: The study that stores the answers.
        expert: The expert's id. An unknown id is added to the study.
        feedback: When truths are revealed. Overrides the study's setting.
        live: Whether to show the feedback that needs no truth from the first answer.
        dry_run: Whether to work on a copy of the study, with a banner that says so.
    """

    screen = traitlets.Instance(Screen, help="Replaced after every command and change of trait.")

    def __init__(
        self,
        study: Study,
        expert: str,
        *,
        feedback: str | None = None,
        live: bool = False,
        dry_run: bool = False,
    ) -> None:
        super().__init__()
        self.dry_run = dry_run
        self._default_method = study.get_current_state().settings.method
        self.command_error = ""
        self.rejected_edits = {}
        self.storage_error = ""
        if dry_run:
            study = study.copy()
            study.lead(False)
        self._initialize_for_study(study, expert, feedback, live)
        self.method = self._default_method
        self._update_screen()

    def _initialize_for_study(
        self, study: Study, expert: str, feedback: str | None, live: bool
    ) -> None:
        """Add `expert` to `study` if new, create the buffers, and select the question to resume at.

        If `live` is set, this also records in `study` that the coherence feedback was viewed.
        """
        self.study, self.expert = study, study.add_expert(expert)
        self.answer_buffer = AnswerWriteBuffer(study, self.expert)
        self._what_if_buffer = WhatIfAnswerBuffer(self.answer_buffer)
        self.disclosure = ExpertDisclosurePolicy(self.answer_buffer, feedback, live)
        self._active_edit = None
        self._idle_refresh_count = 0
        self._rendered_revision = 0
        self.group_table_cache = None
        if live and (reviewed := self.disclosure.list_coherence_feedback_questions()):
            study.record_feedback_viewed(self.expert, [question.id for question in reviewed])
        self.question_changes = QuestionChangeTracker(study.state, self.expert)
        self._initialize_navigation()
        self._revision = study.state.revision
        self._is_briefing_open = self.has_briefing and not study.state.experts[self.expert]

    def handle_command(self, command: commands.Command) -> Screen:
        """Execute `command` and return the new screen, which shows any input or storage error."""
        if (
            isinstance(command, commands.EditAnswer)
            and not command.final
            and self._can_preview_edit(command)
        ):
            self._active_edit, self._idle_refresh_count = command, 0
        elif isinstance(command, commands.RetrySavesAndReload):
            if not self._sync_and_detect_changes():
                return self.screen
        else:
            self.command_error, self.is_confirming_lock = "", False
            self._sync_execute_and_save(command)
            if isinstance(command, commands.EditAnswer) and not command.final:
                # The edit had no preview and is stored, but the expert is still typing.
                self._active_edit, self._idle_refresh_count = command, 0
        return self._update_screen()

    def show_error(self, message: str) -> None:
        """Show `message` as the reason why the host rejected a command."""
        self.command_error = message
        self._update_screen()

    def commit_active_edit(self) -> None:
        """Store any edit in progress. A host calls this when the browser disconnects."""
        if self._active_edit:
            self.handle_command(msgspec.structs.replace(self._active_edit, final=True))

    def _sync_and_detect_changes(self) -> bool:
        """Reload the study, retry pending writes, and return whether the screen may be stale."""
        before = (
            self.storage_error,
            self.command_error,
            self.is_editing,
            set(self.answer_buffer.pending),
        )
        rendered_revision = self._rendered_revision
        self._idle_refresh_count += 1
        self._sync_execute_and_save(commands.RetrySavesAndReload())
        after = (
            self.storage_error,
            self.command_error,
            self.is_editing,
            set(self.answer_buffer.pending),
        )
        return before != after or self.study.state.revision != rendered_revision

    def _sync_execute_and_save(self, command: commands.Command) -> None:
        """Sync with the study, store any edit in progress, execute `command`, and save.

        Each stage runs even after an earlier one fails, so that no edit is lost.
        """
        self.storage_error = ""
        for stage in (
            self._sync_with_study,
            self._flush_active_edit,
            self._execute_command,
            self._save_answers_and_bookmark,
        ):
            try:
                with use_short_lock_timeout():
                    stage(command)
            except StorageError as error:
                self.storage_error = str(error)
            except InputError as error:
                self.command_error = str(error)

    def _sync_with_study(self, _command: commands.Command) -> None:
        state = self.study.refresh_state()
        self._apply_renames()
        if state.settings.method != self._default_method:
            self.method = self._default_method = state.settings.method
        self._sync_navigation()

    def _apply_renames(self) -> None:
        state, since = self.study.state, self._revision
        self._revision = state.revision
        self.expert = state.renames["expert"].get_id_after_renames(self.expert, since)
        resolve_question_id = partial(state.renames["question"].get_id_after_renames, since=since)
        self.current_question_id = self.current_question_id and resolve_question_id(
            self.current_question_id
        )
        arguments = self.expert, resolve_question_id, since
        self._what_if_buffer.apply_renames_and_drop_stale_edits(*arguments)
        dropped = self.answer_buffer.apply_renames_and_drop_stale_edits(*arguments)
        for question_id, response in dropped.items():
            self.rejected_edits[question_id] = REDEFINED_MESSAGE, response.content

    def _flush_active_edit(self, command: commands.Command) -> None:
        """Store the edit in progress before `command`, which must act on what is displayed."""
        if (
            isinstance(command, commands.RetrySavesAndReload)
            and self._idle_refresh_count < _MAX_IDLE_REFRESHES
        ):
            return
        edit, self._active_edit = self._active_edit, None
        superseded = (
            edit and isinstance(command, commands.EditAnswer) and command.question == edit.question
        )
        if edit and not superseded:
            self._buffer_or_reject_edit(edit)
            self.answer_buffer.save()

    def _save_answers_and_bookmark(self, command: commands.Command) -> None:
        self.answer_buffer.save()
        moved = self.study.state.experts.get(self.expert) != self.current_question_id
        is_on_question = self.current_question_id and not self.what_if and not self.shows_briefing
        # An expert who only watches needs a bookmark to count as present at a reveal to all.
        is_unregistered = self.study.state.is_led and not self.study.state.experts.get(self.expert)
        if (
            moved
            and is_on_question
            and self.current_question_id
            and (is_unregistered or self._should_save_resume_question(command))
        ):
            self.study.bookmark(self.expert, self.current_question_id)

    @staticmethod
    def _should_save_resume_question(command: commands.Command) -> bool:
        """Return whether `command` updates the bookmark.

        Refreshes do not, or two idle tabs on different questions would keep overwriting it.
        """
        return not isinstance(
            command, commands.RetrySavesAndReload | commands.SetUnsavedPreviewMode
        )

    def _execute_command(self, command: commands.Command) -> None:
        match command:
            case commands.RetrySavesAndReload():
                pass
            case commands.ShowBriefing():
                self._is_briefing_open = True
            case commands.StartInterview(consent):
                self._record_consent_and_close_briefing(consent)
            case commands.DismissNotice():
                self.rejected_edits.clear()
                self.question_changes.dismiss_changes(self._rendered_revision)
                self.is_round_new = self.was_what_if_stopped = False
            case commands.EditAnswer():
                self._buffer_or_reject_edit(command)
            case _ if self.must_consent:
                raise InputError("Please read the consent text first.")
            case commands.GoToQuestion(question_id, origin_id):
                self._go_to_question(question_id, origin_id)
            case commands.UndoEdit():
                self._go_to_question(self.active_buffer.undo() or self.current_question_id)
            case commands.SetUnsavedPreviewMode(is_on):
                self.was_what_if_stopped = False
                self.what_if = is_on
            case commands.SetCorrectionMethod(method):
                validate_choice("method", method, METHODS)
                self.method = method
            case commands.SetInSampleCorrection(is_on):
                self.in_sample = is_on
            case commands.SetFeedbackSectionOpen("methods", is_open):
                self.show_methods = is_open
            case commands.SetFeedbackSectionOpen("record", is_open):
                self.show_record = is_open
            case commands.SetFittedCurveVisible(is_on):
                self.smooth = is_on
            case _ if self.what_if:
                raise InputError("What if is on, so nothing can be stored. Switch it off first.")
            case _:
                self._execute_write_command(command)

    def _execute_write_command(self, command: commands.Command) -> None:
        """Execute a `command` that can change the study, and so is not allowed in what-if mode."""
        match command:
            case commands.SkipQuestion(question_id):
                self._skip_question(question_id)
            case commands.ConfirmAnswer(question_id, round):
                self._confirm_page_answers(question_id, round)
            case commands.WithdrawAnswer(question_id):
                self._clear_answer_and_mark_skipped(question_id)
            case commands.AdoptCorrection(question_id):
                self._adopt_suggested_correction(question_id)
            case commands.RevertCorrection(question_id):
                self._restore_uncorrected_answer(question_id)
            case commands.LockAndRevealTruths(question_id, confirmed_ids=confirmed_ids):
                self._lock_answers_and_reveal_truths(question_id, confirmed_ids)
            case commands.ShowFeedback(question_id):
                self._reveal_coherence_feedback(question_id)
            case _:
                raise InputError("That cannot be done in an interview.")

    def _buffer_or_reject_edit(self, edit: commands.EditAnswer) -> None:
        """Put `edit` in its buffer, or record in `rejected_edits` why it was rejected.

        Raises:
            InputError: The expert must consent first, and has never consented.
        """
        if edit.what_if and not self.what_if:
            if not (self.was_what_if_stopped and self._is_position_automatic):
                return  # the expert has since left what-if mode, which discards its edits
            self.what_if = True
        if self.expert not in self.study.state.consents and self.must_consent:
            raise InputError("Please read the consent text first.")
        buffer = self._what_if_buffer if edit.what_if else self.answer_buffer
        state, question_id = self.study.state, edit.question
        try:
            question_id, version = find_edited_version(state, edit)
            content = reconcile_edit(buffer, edit, question_id, version)
            response = buffer.compute_edited_response(question_id, content)
            round = state.validate_round_or_get_latest(edit.round)
            buffer.set_response(question_id, response, edit.gesture, round)
        except InputError as error:
            self.rejected_edits[question_id] = error.message, edit.content
        else:
            self.rejected_edits.pop(question_id, None)
        if self.is_question_asked(question_id) and buffer.can_edit(question_id):
            self._update_position_after_edit(question_id, edit)

    def _record_consent_and_close_briefing(self, consent_key: str) -> None:
        """Record consent if it is required, and close the briefing.

        Raises:
            InputError: `consent_key` does not identify the study's current consent text.
        """
        state = self.study.state
        if self.must_consent:
            if (
                consent_key
                != MarkdownAssetStore(state.images).create_rich_text_block(state.consent).key
            ):
                raise InputError("The consent text has just changed. Please read it again.")
            self.study.record_consent(self.expert, state.consent)
        self._is_briefing_open = False

    def _confirm_page_answers(self, question_id: str, round: int) -> None:
        """Confirm the answers on the page of `question_id`, unless `round` has ended."""
        if round == self.study.state.round and (page_ids := self.list_page_ids(question_id)):
            for member_id in page_ids:
                self.answer_buffer.confirm_response(member_id)
            self._go_to_question(self.get_question_id_after(page_ids[-1]), question_id)

    def _clear_answer_and_mark_skipped(self, question_id: str) -> None:
        rationale = self.answer_buffer.get_response(question_id).content.rationale
        self.answer_buffer.set_response(
            question_id, QuestionResponse(FormValues(rationale=rationale), "skipped")
        )

    def _skip_question(self, question_id: str) -> None:
        if self.answer_buffer.get_response(question_id).value is not None:
            raise InputError("This question has an answer now. To skip it, clear the answer.")
        self._clear_answer_and_mark_skipped(question_id)
        self.answer_buffer.confirm_response(question_id)  # a repeated skip counts in a new round
        self._go_to_question(self.get_question_id_after(question_id))

    def _buffer_finished_answer(self, question_id: str, value: Any, *, adopted: bool) -> None:
        before = self.answer_buffer.get_response(question_id)
        fields = self.answer_buffer.create_form(question_id).to_field_values(value)
        content = FormValues(fields, finished=True, rationale=before.content.rationale)
        self.answer_buffer.set_response(
            question_id,
            replace(before, content=content, status="answered", value=value, adopted=adopted),
        )

    def _adopt_suggested_correction(self, question_id: str) -> None:
        suggestion = self.build_answer_view(question_id).suggestion
        if (
            suggestion is not None
            and suggestion != self.answer_buffer.get_response(question_id).value
        ):
            self._buffer_finished_answer(question_id, suggestion, adopted=True)

    def _restore_uncorrected_answer(self, question_id: str) -> None:
        response = self.answer_buffer.get_response(question_id)
        if response.adopted and response.uncorrected_value is not None:
            self._buffer_finished_answer(question_id, response.uncorrected_value, adopted=False)

    def _lock_answers_and_reveal_truths(
        self, question_id: str | None, confirmed_ids: list[str]
    ) -> None:
        with self.study.transaction():
            lockable_ids = self.disclosure.list_lockable_seed_ids(question_id)
            if not set(lockable_ids) <= {question_id, *confirmed_ids}:
                self.is_confirming_lock = True
                return
            if lockable_ids:
                self.study.reveal(self.expert, lockable_ids)
        if lockable_ids and self.current_question_id not in lockable_ids:
            self.current_question_id = None  # the closing screen shows the results

    def _reveal_coherence_feedback(self, question_id: str | None) -> None:
        if reviewable_ids := self.disclosure.list_unseen_coherence_feedback_ids(question_id):
            self.study.record_feedback_viewed(self.expert, reviewable_ids)
            self.current_question_id = question_id or reviewable_ids[0]

    @traitlets.observe("method", "in_sample", "smooth", "what_if", "show_methods", "show_record")
    def _on_setting_change(self, change: Any) -> None:
        if change.name == "what_if":
            self._sync_execute_and_save(commands.SetUnsavedPreviewMode(change.new))
            self._what_if_buffer = WhatIfAnswerBuffer(self.answer_buffer)
        self._update_screen()

    def _build_screen(self) -> Screen:
        return InterviewScreenBuilder(self).build_screen()

    def _update_screen(self) -> Screen:
        self._rendered_revision = self.study.state.revision
        state = self.study.state
        if not self.shows_briefing:
            self.question_changes.mark_as_seen(state, self.list_current_page_ids())
        storage_key = json.dumps([state.id, state.renames["expert"].get_original_id(self.expert)])
        self.screen = msgspec.structs.replace(
            self._build_screen(),
            notices=build_notice_blocks(self),
            storage_key="" if self.dry_run else storage_key,
        )
        return self.screen
