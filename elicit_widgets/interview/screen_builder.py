"""Builds a `Screen` from an interview session's state, without changing the study."""

from functools import cached_property

from elicit_widgets.formatting import format_count, format_list, truncate_text
from elicit_widgets.interview.group_table import build_group_table_layout
from elicit_widgets.interview.session_state import InterviewSessionState
from elicit_widgets.question_views.answer_form import ExpertAnswerView
from elicit_widgets.question_views.response import DONE_STATUSES, QuestionResponse
from elicit_widgets.ui import commands
from elicit_widgets.ui.blocks import (
    Block,
    Button,
    GroupTable,
    HorizontalContainer,
    Menu,
    MenuOption,
    QuestionForm,
    Screen,
    StyledContainer,
    Switch,
    Text,
)
from elicit_widgets.ui.markdown import (
    MarkdownAssetStore,
    build_background_blocks,
    build_briefing_blocks,
)

_STATUS_SUFFIXES = {
    "answered": " ✓",
    "locked": " ✓",
    "skipped": " (skipped)",
    "open": "",
    "unreviewed": " (to review)",
}
_WAIT_MESSAGE = "Please wait for the facilitator. This page will move on by itself."
_MAX_LINKS = 12
_MAX_LABEL_LENGTH = 60


class InterviewScreenBuilder:
    """Builds the briefing, question or closing screen for the current state of a session."""

    def __init__(self, session: InterviewSessionState) -> None:
        self.session, self.state = session, session.study.state
        self.question_ids = [question.id for question in session.visible_questions]
        self._numbers = {
            question_id: position for position, question_id in enumerate(self.question_ids, 1)
        }
        self._groups = {
            question_id: group
            for group in self.state.groups.values()
            for question_id in group.questions
        }

    def build_screen(self) -> Screen:
        session, question_id = self.session, self.session.current_question_id
        if session.shows_briefing:
            return self._build_briefing_screen()
        if question_id is None:
            return self._build_closing_screen()
        question, assets = self.state.questions[question_id], MarkdownAssetStore(self.state.images)
        breadcrumbs = [self.format_question_position(question_id), question.section]
        table = self._build_group_table(question_id)
        if question.text and not table:
            breadcrumbs.append(question.title)
        response, view = (
            session.get_displayed_response(question_id),
            session.build_answer_view(question_id),
        )
        plots, panels = dict(view.plots), dict(view.panels)
        if shared := session.disclosure.get_shared_answers_view(question_id):
            plots["group"], panels["group"] = shared.plot, shared.blocks
            assets.update(shared.assets)
            breadcrumbs.append("The panel's answers are shared")
        return Screen(
            title=self.format_title(),
            progress=self.count_done_and_total(),
            toolbar=self.build_toolbar(),
            banner=self._get_banner_text(),
            context=build_background_blocks(self.state, question, assets),
            position=" · ".join(part for part in breadcrumbs if part),
            heading=table.layout.title if table else question.wording,
            form=self._build_form(question_id, response, view.overlay),
            table=table,
            navigation=self.build_navigation_buttons(question_id, response),
            status=self._build_save_status_text(question_id, response),
            messages=[
                *self._build_error_blocks(),
                *self.build_answer_feedback_blocks(question_id, response, view),
            ],
            plots=plots,
            panels=panels,
            saved=self._are_all_edits_saved(),
            assets=assets,
        )

    def _build_group_table(self, question_id: str) -> GroupTable | None:
        """Build the table for the group of `question_id`, or return None if it has no group.

        The table omits any edit in progress, so that a host need not resend it during the edit.
        """
        if question_id not in self._groups:
            return None
        session, member_ids = self.session, self.session.list_page_ids(question_id)
        cache_key = (
            member_ids,
            self.state.revision,
            session.what_if,
            dict(session.active_buffer.pending),
            dict(session.answer_buffer.pending),
        )
        if session.group_table_cache is None or session.group_table_cache[0] != cache_key:
            layout = build_group_table_layout(
                self.state.structure, self._groups[question_id], self._numbers
            )
            forms = [
                self._build_form(member_id, session.active_buffer.get_response(member_id), [])
                for member_id in member_ids
            ]
            session.group_table_cache = (
                cache_key,
                GroupTable(layout, forms, list(map(self._format_truth_or_skip_note, member_ids))),
            )
        return session.group_table_cache[1]

    def _format_truth_or_skip_note(self, question_id: str) -> str:
        question = self.state.questions[question_id]
        if self.session.disclosure.get_revealed_truth(question_id) is not None:
            return f"True: {question.kind_definition.format_truth(question)}"
        return "Skipped" if self._status_by_question[question_id] == "skipped" else ""

    def _build_briefing_screen(self) -> Screen:
        session, assets = self.session, MarkdownAssetStore(self.state.images)
        blocks = build_briefing_blocks(self.state, assets)
        start = Button("start", "Start", commands.StartInterview(), primary=True)
        if self.state.consent:
            consent = assets.create_rich_text_block(self.state.consent)
            blocks.append(StyledContainer("consent", "card", [Text("Consent", "heading"), consent]))
            if session.must_consent:
                start = Button(
                    "start", "I agree, and start", commands.StartInterview(consent.key), True
                )
        return Screen(
            title=self.format_title(),
            progress=self.count_done_and_total(),
            banner=self._get_banner_text(),
            heading="Before you start",
            introduction=blocks,
            navigation=[start],
            messages=self._build_error_blocks(),
            saved=self._are_all_edits_saved(),
            assets=assets,
        )

    def format_title(self) -> str:
        title = f"{self.session.study.title}: {self.session.expert}"
        return title if self.state.round == 1 else f"{title}, round {self.state.round}"

    def count_done_and_total(self) -> tuple[int, int]:
        """Return the number of completed questions and the total number of questions.

        A later round counts only the questions that can be reviewed in it, or that were.
        """
        state, session = self.state, self.session
        total = sum(
            state.round == 1
            or session.answer_buffer.can_edit(question_id)
            or state.is_answer_reviewed(session.expert, question_id, state.round)
            for question_id in self.question_ids
        )
        return total - len(self._unfinished_question_ids), total

    def format_question_position(self, question_id: str) -> str:
        suffix = " · More may follow" if self.state.is_led else ""
        if len(page := self.session.list_page_ids(question_id)) > 1:
            first, last = self._numbers[page[0]], self._numbers[page[-1]]
            return f"Questions {first} to {last} of {len(self.question_ids)}{suffix}"
        return f"Question {self._numbers[question_id]} of {len(self.question_ids)}{suffix}"

    @cached_property
    def _status_by_question(self) -> dict[str, str]:
        buffer = self.session.answer_buffer
        return {
            question_id: "unreviewed"
            if buffer.needs_review(question_id)
            else buffer.get_response_status(question_id)
            for question_id in self.question_ids
        }

    @property
    def _unfinished_question_ids(self) -> list[str]:
        unfinished = (
            question_id
            for question_id in self.question_ids
            if self._status_by_question[question_id] not in DONE_STATUSES
        )
        return [
            question_id
            for question_id in unfinished
            if not self.state.is_question_closed(question_id)
        ]

    def _are_all_edits_saved(self) -> bool:
        return not self.session.answer_buffer.pending and not self.session.is_editing

    def _format_question_label(self, question_id: str) -> str:
        suffix = _STATUS_SUFFIXES.get(self._status_by_question[question_id], " (unfinished)")
        question = self.state.questions[question_id]
        text = truncate_text(question.title or question.wording, _MAX_LABEL_LENGTH)
        return f"{self._numbers[question_id]}. {text}{suffix}"

    @cached_property
    def _first_id_by_group(self) -> dict[str, str]:
        """The id of each group's first visible question, keyed by group id."""
        return {
            self._groups[question_id].id: question_id
            for question_id in self.question_ids[::-1]
            if question_id in self._groups
        }

    def _get_first_id_on_page(self, question_id: str) -> str:
        return (
            self._first_id_by_group[self._groups[question_id].id]
            if question_id in self._groups
            else question_id
        )

    def _format_page_label(self, first_id: str) -> str:
        if first_id not in self._groups:
            return self._format_question_label(first_id)
        page = self.session.list_page_ids(first_id)
        done_count = sum(
            self._status_by_question[question_id] in DONE_STATUSES for question_id in page
        )
        suffix = " ✓" if done_count == len(page) else f" ({done_count} of {len(page)})"
        return (
            f"{self._numbers[first_id]}. "
            f"{self._groups[first_id].heading[:_MAX_LABEL_LENGTH]}{suffix}"
        )

    def build_toolbar(self) -> list[Block]:
        current_id = self.session.current_question_id
        pages = list(
            {self._get_first_id_on_page(question_id): None for question_id in self.question_ids}
        )
        options = [
            MenuOption(self._format_page_label(question_id), commands.GoToQuestion(question_id))
            for question_id in pages
        ]
        options.append(MenuOption("The end", commands.GoToQuestion(None)))
        selected_index = (
            len(pages)
            if current_id is None
            else pages.index(self._get_first_id_on_page(current_id))
        )
        if self.session.has_briefing:
            options.append(MenuOption("The briefing", commands.ShowBriefing()))
        return [Menu("go", "Go to", options, selected_index), *self.build_what_if_switch()]

    def build_what_if_switch(self) -> list[Block]:
        is_on = self.session.what_if
        if is_on or self.session.percentile_feedback or self.session.event_feedback:
            return [Switch("what-if", "What if?", is_on, commands.SetUnsavedPreviewMode(not is_on))]
        return []

    def _get_banner_text(self) -> str:
        if self.session.what_if:
            return "What if is on. Change any answer and watch the charts. Nothing is stored."
        if self.session.dry_run:
            return "This is a copy of the study. Nothing is stored."
        return ""

    def _build_form(
        self, question_id: str, response: QuestionResponse, overlay: list[tuple[float, float]]
    ) -> QuestionForm:
        session = self.session
        return QuestionForm(
            question=question_id,
            spec=session.active_buffer.create_form(question_id).build_control_spec(),
            content=response.content,
            editable=session.active_buffer.can_edit(question_id),
            what_if=session.what_if,
            semantic_revision=self.state.semantic_revisions[question_id],
            creation_revision=self.state.versions[question_id][0].since,
            round=self.state.round,
            overlay=overlay,
        )

    def build_undo_button(self) -> Button:
        """Build the Undo button, which is enabled only if the last change is on this page."""
        question_id = self.session.active_buffer.next_undo_question_id
        is_on_page = question_id in self.session.list_current_page_ids()
        return Button("undo", "Undo", commands.UndoEdit(), enabled=is_on_page)

    def _should_lock_before_next(self, question_id: str, response: QuestionResponse) -> bool:
        """Return whether "after-each" feedback may follow `response`, so that Next is not primary.

        This is true of an unanswered target too, or the button would identify the seeds.
        """
        session = self.session
        if session.disclosure.feedback_timing != "after-each" or self.state.is_led:
            return False
        is_unanswered = (
            not session.what_if
            and session.answer_buffer.can_edit(question_id)
            and response.status not in DONE_STATUSES
        )
        return is_unanswered or bool(self._list_lockable_seed_ids(question_id))

    def build_navigation_buttons(self, question_id: str, response: QuestionResponse) -> list[Block]:
        session, page = self.session, self.session.list_page_ids(question_id)
        index = self.question_ids.index(page[0])
        previous_id = self._get_first_id_on_page(self.question_ids[max(0, index - 1)])
        can_confirm = not session.what_if and any(
            session.answer_buffer.needs_review(member_id)
            and session.answer_buffer.get_response_status(member_id) == "answered"
            for member_id in page
        )
        can_store = not session.what_if and session.answer_buffer.can_edit(question_id)
        suffix = " this row" if len(page) > 1 else ""
        # Skip is always present, so that it never moves.
        buttons: list[Block] = [
            Button("back", "Back", commands.GoToQuestion(previous_id), enabled=index > 0),
            Button(
                "next",
                "Next",
                commands.GoToQuestion(session.get_question_id_after(page[-1]), page[0]),
                primary=not can_confirm
                and not self._should_lock_before_next(question_id, response),
            ),
            Button(
                "skip",
                f"Skip{suffix}",
                commands.SkipQuestion(question_id),
                enabled=can_store and response.value is None,
            ),
            self.build_undo_button(),
        ]
        if can_confirm:
            label = "Keep these answers" if len(page) > 1 else "Keep this answer"
            confirm = commands.ConfirmAnswer(page[0], self.state.round)
            buttons.insert(1, Button("confirm", label, confirm, primary=True))
        if can_store and response.value is not None:
            buttons.append(
                Button(
                    "withdraw", f"Clear{suffix or ' answer'}", commands.WithdrawAnswer(question_id)
                )
            )
        return buttons

    def _build_save_status_text(self, question_id: str, response: QuestionResponse) -> Text:
        session = self.session
        if session.what_if:
            changed = question_id in session.active_buffer.pending or session.is_editing
            return Text(
                "You are only trying this out. It is not saved." if changed else "", "quiet"
            )
        if question_id in session.answer_buffer.pending:
            return Text("Not saved yet. Trying again.", "error")
        if not session.answer_buffer.can_edit(question_id):
            locked = session.disclosure.is_locked(question_id)
            return Text(
                "Locked." if locked else "The facilitator has closed this question.", "quiet"
            )
        if session.is_editing:
            return Text("Saving…", "quiet")
        if response.status == "answered" and session.answer_buffer.needs_review(question_id):
            return Text("This is your answer from an earlier round. Keep it or change it.", "quiet")
        saved = "Saved" if session.study.path else "Recorded"
        is_in_memory = not session.study.path and not session.dry_run
        storage_note = " until this notebook stops, since the study has no file" * is_in_memory
        if response.status == "draft" and response.value is not None:
            return Text(f"{saved} as a draft. Your last finished answer still counts.", "quiet")
        if response.status == "invalid":
            return Text("This answer does not count until you correct it.", "error")
        remaining_note = session.active_buffer.create_form(question_id).describe_partial_answer(
            response.content
        )
        statuses = {
            "answered": f"{saved}{storage_note}. {remaining_note}",
            "draft": f"{saved} as a draft, which does not count yet.",
            "skipped": "Left unanswered. You can still answer it.",
        }
        return Text(statuses.get(response.status, "").strip(), "quiet")

    def _build_error_blocks(self) -> list[Block]:
        messages = self.session.command_error, self.session.storage_error
        return [Text(message, "error") for message in messages if message]

    def build_answer_feedback_blocks(
        self, question_id: str, response: QuestionResponse, view: ExpertAnswerView
    ) -> list[Block]:
        return [
            *self._build_coherence_feedback_button(question_id, response),
            *self._build_lock_button_and_warning(question_id),
            *view.messages,
            *self._build_adopt_or_revert_blocks(question_id, response, view),
        ]

    def _build_adopt_or_revert_blocks(
        self, question_id: str, response: QuestionResponse, view: ExpertAnswerView
    ) -> list[Block]:
        """Build the button that adopts a suggested correction, or the note and button that revert
        one.
        """
        can_store = not self.session.what_if and self.session.answer_buffer.can_edit(question_id)
        blocks: list[Block] = []
        if not response.adopted:
            if can_store and view.suggestion not in (None, response.value):
                label = self.session.active_buffer.create_form(question_id).adopt_label
                blocks.append(Button("adopt", label, commands.AdoptCorrection(question_id)))
            history = self.state.answers.get((self.session.expert, question_id), [])
            if can_store and response.value and any(answer.adopted for answer in history):
                blocks.append(Text("This is your own answer, given after feedback.", "quiet"))
            return blocks
        note = "This answer was adopted from a correction."
        if response.uncorrected_value is None:
            return [Text(note, "note")]
        note += " The count of misses still uses the answer that you gave before adopting it."
        blocks.append(Text(note, "note"))
        if can_store:
            blocks.append(
                Button(
                    "give-up", "Go back to my own answer", commands.RevertCorrection(question_id)
                )
            )
        return blocks

    def _build_coherence_feedback_button(
        self, question_id: str | None, response: QuestionResponse | None
    ) -> list[Block]:
        session = self.session
        reviewable_ids = (
            []
            if session.what_if
            else session.disclosure.list_unseen_coherence_feedback_ids(question_id)
        )
        if not reviewable_ids:
            return []
        form = session.active_buffer.create_form(question_id or reviewable_ids[0])
        if response and form.describe_partial_answer(response.content):
            return []
        return [Button("review", form.coherence_feedback_label, commands.ShowFeedback(question_id))]

    def _list_lockable_seed_ids(self, question_id: str | None) -> list[str]:
        session = self.session
        if session.what_if:
            return []
        # An edit in progress counts, since it is stored before the lock command is executed.
        is_complete_edit = (
            question_id is not None
            and session.is_editing
            and session.get_displayed_response(question_id).status == "answered"
        )
        return session.disclosure.list_lockable_seed_ids(question_id, is_complete_edit)

    def build_lock_button(self, question_id: str | None) -> Button:
        """Build the lock button. A lock of other pages has one label on seeds and on targets."""
        lockable_ids = self._list_lockable_seed_ids(question_id)
        locks_other_ids = any(seed_id != question_id for seed_id in lockable_ids)
        label = "Lock answers and see results" if locks_other_ids else "Lock and see the truth"
        command = commands.LockAndRevealTruths(question_id)
        return Button("lock", label, command, primary=True, enabled=bool(lockable_ids))

    def _build_lock_button_and_warning(self, question_id: str | None) -> list[Block]:
        if not (lockable_ids := self._list_lockable_seed_ids(question_id)):
            return []
        button = self.build_lock_button(question_id)
        if lockable_ids == [question_id]:
            warning = Text("You cannot change this answer afterwards.", "quiet")
            return [HorizontalContainer("lock", [button, warning])]
        blocks: list[Block] = [HorizontalContainer("lock", [button])]
        if self.session.is_confirming_lock:
            blocks += self._build_lock_confirmation(question_id, lockable_ids)
        return blocks

    def _build_lock_confirmation(
        self, question_id: str | None, lockable_ids: list[str]
    ) -> list[Block]:
        """Build a warning that names each of `lockable_ids`, and buttons to confirm or cancel."""
        answers_text = format_count(len(lockable_ids), "answer")
        lines = [
            f"This locks {answers_text}, which you cannot change afterwards:",
            *(self._format_question_label(seed_id).removesuffix(" ✓") for seed_id in lockable_ids),
        ]
        if question_id is not None and question_id not in lockable_ids:
            lines.append("The question on this page stays open, and no true value is shown for it.")
        confirm_command = commands.LockAndRevealTruths(question_id, confirmed_ids=lockable_ids)
        buttons: list[Block] = [
            Button("confirm-lock", f"Yes, lock {answers_text}", confirm_command),
            Button("cancel-lock", "Cancel", commands.GoToQuestion(question_id)),
        ]
        return [Text("\n".join(lines), "warning"), HorizontalContainer("lock-choice", buttons)]

    def _build_closing_screen(self) -> Screen:
        session = self.session
        if not self.question_ids:
            heading = _WAIT_MESSAGE if self.state.is_led else "This study has no questions yet."
            return Screen(
                title=self.format_title(),
                progress=(0, 1),
                heading=heading,
                messages=self._build_error_blocks(),
            )
        feedback, events = session.percentile_feedback, session.event_feedback
        plots, panels = (
            (dict(feedback.plots_by_area), dict(feedback.blocks_by_area)) if feedback else ({}, {})
        )
        if events:
            plots["answer"] = events.build_reliability_plot()
            for area, blocks in events.blocks_by_area.items():
                panels[area] = [*panels.get(area, []), *blocks]
        remaining_ids = self._unfinished_question_ids
        heading = _WAIT_MESSAGE if self.state.is_led else "That is every question. Thank you."
        action = "answer or skip" if self.state.round == 1 else "review"
        remaining_text = f"{format_count(len(remaining_ids), 'question')} still to {action}"
        introduction = self._build_progress_summary(remaining_ids)
        if not self.state.is_led and (results := self._build_results_summary()):
            heading = f"Your results, with {remaining_text}" if remaining_ids else "Your results"
            introduction = [*panels.pop("headline", []), *results, *introduction]
        elif remaining_ids:
            heading = remaining_text
        return Screen(
            title=self.format_title(),
            progress=self.count_done_and_total(),
            toolbar=self.build_toolbar(),
            banner=self._get_banner_text(),
            heading=heading,
            introduction=introduction,
            navigation=[Button("back", "Back", commands.GoToQuestion(self.question_ids[-1]))],
            messages=[
                *self._build_error_blocks(),
                *self._build_coherence_feedback_button(None, None),
                *self._build_lock_button_and_warning(None),
            ],
            plots=plots,
            panels=panels,
            saved=self._are_all_edits_saved(),
        )

    def _build_results_summary(self) -> list[Block]:
        """Build the note and the button that lead to the revealed truths, if there are any."""
        revealed_ids = [
            question_id
            for question_id in self.question_ids
            if self.session.disclosure.get_revealed_truth(question_id) is not None
        ]
        if not revealed_ids:
            return []
        button = Button(
            "see-truths",
            f"See the true values, from question {self._numbers[revealed_ids[0]]}",
            commands.GoToQuestion(revealed_ids[0]),
            primary=not self._list_lockable_seed_ids(None),
        )
        note = Text("Each locked answer now has its true value beside it.")
        return [note, HorizontalContainer("results", [button])]

    def _build_progress_summary(self, remaining_ids: list[str]) -> list[Block]:
        session = self.session
        answered = sum(
            session.answer_buffer.get_response_status(question_id) in ("answered", "locked")
            for question_id in self.question_ids
        )
        blocks: list[Block] = [
            Text(
                f"You have answered {answered} of "
                f"{format_count(len(self.question_ids), 'question')}."
            )
        ]
        if remaining_ids:
            links: list[Block] = [
                Button(
                    f"go {question_id}",
                    self._format_question_label(question_id),
                    commands.GoToQuestion(question_id),
                )
                for question_id in remaining_ids[:_MAX_LINKS]
            ]
            blocks.append(HorizontalContainer("waiting", links))
        seed_ids = session.disclosure.list_unfinished_seed_ids()
        if seed_ids and session.disclosure.feedback_timing == "at-end" and not self.state.is_led:
            seeds_text = format_list(
                f"question {self._numbers[question_id]}" for question_id in seed_ids
            )
            blocks.append(Text(f"To see how you did, answer or skip {seeds_text}.", "note"))
        return blocks
