"""The controls under a question's charts: discussion notes, sharing and the consensus."""

from functools import partial
from typing import Any

from elicit_widgets.dashboard.components.agenda import (
    are_shared_answers_current,
    can_share_answers,
    describe_sharing_status,
)
from elicit_widgets.dashboard.components.free_text_editor import ReleasableTextEditor
from elicit_widgets.dashboard.tabs.base import BaseResultsTab
from elicit_widgets.formats.tables.cells import cell_to_text
from elicit_widgets.formatting import format_ordinal
from elicit_widgets.study.operations.releases import get_consensus_minutes, get_discussion_notes
from elicit_widgets.study.state.privacy import ReleasableText
from elicit_widgets.ui.blocks import (
    Block,
    CollapsibleSection,
    HorizontalContainer,
    StyledContainer,
    Text,
)


class QuestionDiscussionEditor:
    """Edits a question's discussion notes, sharing status, consensus and report comment."""

    def __init__(self, page: BaseResultsTab) -> None:
        self._page, self.study = page, page.study
        self.question_id = ""
        self._editor = ReleasableTextEditor(page)
        self._removed_minutes: dict[str, str] = {}  # by field prefix

    def compose(self, question_id: str, unit: str) -> list[Block]:
        """Build the section's blocks for `question_id`, which is the id before anonymization.

        `unit` is the question's unit as the page displays it.
        """
        study, state, self.question_id = self.study, self.study.state, question_id
        if question_id not in state.questions:
            return []
        notes = self._editor.compose(
            f"notes {question_id}\t",
            "Notes of the discussion",
            get_discussion_notes(state, question_id),
            partial(self._save_discussion_notes, question_id),
        )
        controls: list[Block] = []
        if can_share_answers(state, question_id) and not are_shared_answers_current(
            state, question_id
        ):
            label = "Share again" if question_id in state.shared_answers else "Share with the panel"
            controls.append(
                self._page.create_button(
                    f"share {question_id}", label, partial(study.share, question_id), "sharing"
                )
            )
        if question_id in state.shared_answers:
            stop = partial(study.stop_sharing, question_id)
            controls.append(
                self._page.create_button(f"stop {question_id}", "Stop sharing", stop, "sharing")
            )
        status = describe_sharing_status(state, question_id)
        if not status and state.list_unlocked_respondents(question_id):
            status = "A seed can be shared once its truth is revealed to all who answered it."
        controls.append(Text(status, "quiet"))
        sharing = [
            HorizontalContainer("sharing", controls),
            *self._page.build_message_blocks("sharing"),
        ]
        consensus = (
            [self._compose_consensus_form(unit)]
            if state.questions[question_id].kind_definition.is_quantity
            else []
        )
        return [*notes, *sharing, *consensus, *self._compose_report_comment_field()]

    def _compose_report_comment_field(self) -> list[Block]:
        """Build the field for the question's report comment, or return [] in presentation mode."""
        state, question_id = self.study.state, self.question_id
        if self._page.model.presenting:
            return []
        stored, save_comment = (
            state.comments.get(question_id, ""),
            partial(self.study.set_comment, question_id),
        )
        field = self._page.create_markdown_field(
            f"comment {question_id}", "Your comment", stored, save_comment, hint="Markdown"
        )
        return [
            CollapsibleSection(
                f"comment {question_id}", "Comment for the report", [field], open=bool(stored)
            )
        ]

    def _save_discussion_notes(self, question_id: str, text: str) -> None:
        with self.study.transaction() as state:
            self.study.set_discussion(
                question_id,
                self._editor.release_edit_if_presenting(
                    get_discussion_notes(state, question_id), text
                ),
            )

    def _get_consensus_minutes(self) -> ReleasableText:
        """Return the consensus minutes, or those of a just-removed consensus, to save again."""
        minutes = get_consensus_minutes(self.study.state, self.question_id)
        if self.question_id in self.study.state.consensus:
            return minutes
        return minutes._replace(
            text=self._removed_minutes.get(self._get_consensus_field_prefix(), "")
        )

    def _compose_consensus_form(self, unit: str) -> CollapsibleSection:
        state, question_id, prefix = (
            self.study.state,
            self.question_id,
            self._get_consensus_field_prefix(),
        )
        consensus, is_valid = (
            state.consensus.get(question_id),
            state.get_valid_consensus(question_id) is not None,
        )
        texts = (
            [cell_to_text(value) for value in consensus.value]
            if consensus
            else [""] * len(state.levels)
        )
        unit = f" ({unit})" if unit else ""
        fields: list[Block] = [
            self._page.create_field(
                f"{prefix}{level}", f"Agreed {format_ordinal(level)}{unit}", text
            )
            for level, text in zip(state.levels, texts, strict=True)
        ]
        minutes = self._editor.compose(f"{prefix}minutes", "Minutes", self._get_consensus_minutes())
        button = partial(self._page.create_button, location="consensus")
        buttons: list[Block] = [
            button(f"agree {question_id}", "Save the consensus", self._save_consensus, primary=True)
        ]
        if is_valid:
            is_result = state.get_result_choice(question_id).source == "consensus"
            label, source = (
                ("Use the pool as the result", "pool")
                if is_result
                else ("Use it as the result", "consensus")
            )
            buttons.append(
                button(
                    f"{source} {question_id}",
                    label,
                    partial(self.study.choose_result, question_id, source),
                )
            )
        if consensus:
            buttons.append(button(f"remove {question_id}", "Remove it", self._remove_consensus))
        explanation = Text("The group's own judgement. It is never pooled or scored.", "quiet")
        if consensus and not is_valid:
            explanation = Text(
                "This no longer fits the question, so the pool is the result.", "warning"
            )
        blocks = [
            explanation,
            StyledContainer("values", "narrow", fields),
            *minutes,
            HorizontalContainer("steps", buttons),
            *self._page.build_message_blocks("consensus"),
        ]
        return CollapsibleSection(
            f"consensus {question_id}", "Consensus", blocks, open=consensus is not None
        )

    def _get_consensus_field_prefix(self) -> str:
        """Return the prefix of the consensus fields' ids.

        It changes with the question's meaning, so that input in metres is not reused as kilometres.
        """
        return f"consensus\t{self.study.state.semantic_revisions[self.question_id]}\t"

    def _remove_consensus(self) -> None:
        """Remove the consensus, leaving its values in the fields so that it can be saved again."""
        field_ids = [
            f"{self._get_consensus_field_prefix()}{level}" for level in self.study.state.levels
        ]
        self._removed_minutes[self._get_consensus_field_prefix()] = (
            self._get_consensus_minutes().text
        )
        self._page.unsaved_text |= {
            field_id: self._page.get_field_text(field_id) for field_id in field_ids
        }
        self.study.set_consensus(self.question_id, None)
        self._page.show_message("consensus", "Removed. Save it again to bring it back.")

    def _save_consensus(self) -> None:
        state, prefix = self.study.state, self._get_consensus_field_prefix()
        texts = [self._page.get_field_text(f"{prefix}{level}") for level in state.levels]
        parse_number = partial(
            self._page.number_parser, fraction=state.questions[self.question_id].is_fraction
        )
        values: list[Any] = [parse_number(text) for text in texts]
        minutes_id = self._editor.get_field_id(f"{prefix}minutes")
        with self.study.transaction():
            minutes = self._editor.release_edit_if_presenting(
                self._get_consensus_minutes(), self._page.get_field_text(minutes_id)
            )
            self.study.set_consensus(self.question_id, values, minutes=minutes)
        self._removed_minutes.pop(prefix, None)
        for field_id in (minutes_id, *(f"{prefix}{level}" for level in state.levels)):
            self._page.unsaved_text.pop(field_id, None)
        self._page.show_message("consensus", "Saved.")
