"""A field for the facilitator's free text, such as notes or minutes, in either display mode."""

from functools import partial

from elicit_widgets.dashboard.tabs.base import BaseResultsTab
from elicit_widgets.study.anonymization.name_matching import Span
from elicit_widgets.study.state.privacy import ReleasableText
from elicit_widgets.ui.blocks import Block, HighlightedText, HorizontalContainer, Text
from elicit_widgets.ui.form_page import CommitCallback

_PROJECTED_SUFFIX = " projected"


class ReleasableTextEditor:
    """Edits the facilitator's free text, such as notes or minutes.

    In presentation mode it shows only the released copy, and releases typed text without checks.
    """

    def __init__(self, page: BaseResultsTab) -> None:
        self._page, self._study = page, page.study
        self._draft_spans: dict[str, tuple[str, set[Span]]] = {}  # by the projected field's id

    def get_field_id(self, base_id: str) -> str:
        """Return `base_id`, with a suffix in presentation mode so private drafts stay hidden."""
        return base_id + _PROJECTED_SUFFIX if self._page.model.presenting else base_id

    def release_edit_if_presenting(self, free_text: ReleasableText, typed_text: str) -> str:
        """Return the text to store for `free_text` when its field contains `typed_text`.

        In presentation mode this releases `typed_text`, so that others can read it, and merges it
        with
        the private part of `free_text`. Otherwise it returns `typed_text` unchanged.
        """
        if self._page.model.presenting:
            return self._study.release_text_typed_while_presenting(free_text, typed_text)
        return typed_text

    def compose(
        self,
        base_id: str,
        label: str,
        free_text: ReleasableText,
        commit: CommitCallback | None = None,
    ) -> list[Block]:
        page, field_id = self._page, self.get_field_id(base_id)
        self._hide_draft_if_sensitive(base_id, free_text)
        if page.model.presenting:
            text = self._study.state.get_released_text(free_text)
            hint = "What you type here is released, so others can read it."
            status = self._compose_hidden_text_notice(free_text)
        else:
            text, hint = free_text.text, "Nobody else sees this until you release it."
            draft = free_text._replace(text=page.unsaved_text.get(field_id, text).strip())
            status = self._compose_release_controls(field_id, label, draft)
        field = page.create_field(field_id, label, text, commit, hint=hint, rows=3)
        return [field, *page.build_message_blocks(field_id), *status]

    def _hide_draft_if_sensitive(self, base_id: str, free_text: ReleasableText) -> None:
        """Move a presentation-mode draft to the private field if a new name or truth matches it.

        Only a change to the study can cause that, and never a keystroke.
        """
        typed, state, field_id = (
            self._page.unsaved_text,
            self._study.state,
            base_id + _PROJECTED_SUFFIX,
        )
        previous_draft, previous_spans = self._draft_spans.pop(field_id, ("", set()))
        if (draft := typed.get(field_id)) is None:
            return
        spans = set(
            state.create_sensitive_text_finder().find_name_and_truth_spans(
                draft, free_text.question
            )
        )
        if draft == previous_draft and spans - previous_spans:
            private_draft = free_text._replace(text=typed.get(base_id, free_text.text))
            typed[base_id] = state.replace_released_suffix(private_draft, typed.pop(field_id))
        else:
            self._draft_spans[field_id] = draft, spans

    def _compose_hidden_text_notice(self, free_text: ReleasableText) -> list[Block]:
        if free_text.text == self._study.state.get_released_text(free_text):
            return []
        return [Text("Text that is not released is kept, and is not shown here.", "quiet")]

    def _compose_release_controls(
        self, field_id: str, label: str, free_text: ReleasableText
    ) -> list[Block]:
        state = self._study.state
        if not free_text.text:
            return []
        if released_text := state.get_released_text(free_text):
            notice = (
                "This is released."
                if released_text == free_text.text
                else f"Others see only: {released_text}"
            )
            return [Text(notice, "quiet")]
        # The id hashes the text, so that a click cannot release an edit that was not displayed.
        button = self._page.create_button(
            f"release {field_id} {hash(free_text)}",
            "Release",
            partial(
                self._study.release_or_withhold_text,
                free_text,
                free_text.text,
                is_reviewed=True,
            ),
            field_id,
            name=f"Release the {label.lower()}",
        )
        blocks: list[Block] = [
            HorizontalContainer(f"release {field_id}", [button, Text("This is private.", "quiet")])
        ]
        if (
            len(
                segments := state.create_sensitive_text_finder().split_at_sensitive_spans(
                    free_text.text, free_text.question
                )
            )
            > 1
        ):
            blocks[:0] = [
                Text("This may hold a name or a true value.", "warning"),
                HighlightedText(segments),
            ]
        return blocks
