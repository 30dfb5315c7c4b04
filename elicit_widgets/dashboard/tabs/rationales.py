"""The Rationales tab, on which the facilitator reviews free text and releases it to others."""

from functools import partial

from elicit_widgets.formatting import format_count
from elicit_widgets.study.operations.releases import (
    get_consensus_minutes,
    get_discussion_notes,
    list_free_texts,
)
from elicit_widgets.study.state.privacy import ReleasableText
from elicit_widgets.study.study import Study
from elicit_widgets.ui.blocks import (
    Block,
    HighlightedText,
    HorizontalContainer,
    StyledContainer,
    Text,
)
from elicit_widgets.ui.form_page import FormPage

PAGE_SIZE = 15
_STATUS_LABELS = {"waiting": "Waiting", "released": "Released", "withheld": "Kept private"}
_HELP_TEXT = (
    "The projector, other experts and anonymous files get only the rationales, notes, minutes and "
    "reasons for exclusion that you release. Names and true values are marked where they are "
    "found, but a text can give its author away without one."
)


class RationaleReviewTab(FormPage):
    """Lists rationales and other free text by release status, with controls to edit and release."""

    def __init__(self, study: Study) -> None:
        super().__init__(study)
        self._status_filter, self._first_index = "waiting", 0

    def _get_release_status(self, free_text: ReleasableText) -> str:
        released = self.study.state.released
        if free_text not in released:
            return "waiting"
        return "withheld" if released[free_text] is None else "released"

    def _split_at_sensitive_text(self, free_text: ReleasableText) -> list[str]:
        """Split `free_text` into segments that alternate between plain text and names or truths."""
        return self._marker.split_at_sensitive_spans(free_text.text, free_text.question)

    def _get_field_id(self, free_text: ReleasableText) -> str:
        return "copy " + "\t".join(free_text)

    def _get_text_to_release(self, free_text: ReleasableText) -> str:
        """Return the version of `free_text` that others would see once it is released.

        It is the typed text, or else the released text, or else a suggested redaction.
        """
        state = self.study.state
        stored = state.get_released_text(free_text) or self._marker.suggest_redaction(
            state.revoked.get(free_text, free_text.text), free_text.question
        )
        return self.unsaved_text.get(self._get_field_id(free_text), stored)

    def build_blocks(self) -> list[Block]:
        self._marker = self.study.state.create_sensitive_text_finder()
        texts_by_status: dict[str, list[ReleasableText]] = {status: [] for status in _STATUS_LABELS}
        for free_text in list_free_texts(self.study.state):
            texts_by_status[self._get_release_status(free_text)].append(free_text)
        if not any(texts_by_status.values()):
            return [Text("Nobody has given a rationale yet.", "note"), Text(_HELP_TEXT, "quiet")]
        filter_buttons: list[Block] = [
            self.create_button(
                f"show {status}",
                f"{label} ({len(texts_by_status[status])})",
                partial(self._set_filter_and_offset, status, 0),
                primary=status == self._status_filter,
            )
            for status, label in _STATUS_LABELS.items()
        ]
        filtered = texts_by_status[self._status_filter]
        self._first_index = min(
            self._first_index, max(0, len(filtered) - 1) // PAGE_SIZE * PAGE_SIZE
        )
        visible = filtered[self._first_index : self._first_index + PAGE_SIZE]
        toolbar = StyledContainer(
            "bar",
            "toolbar",
            [
                StyledContainer("states", "segments", filter_buttons),
                self._compose_bulk_release_buttons(filtered, visible),
            ],
        )
        items: list[Block] = [self._compose_review_row(free_text) for free_text in visible]
        return [
            toolbar,
            *self.build_message_blocks("bulk"),
            Text(_HELP_TEXT, "quiet"),
            StyledContainer("remarks", "list", items or [Text("There are none here.", "note")]),
            *self.create_pager(
                self._first_index,
                PAGE_SIZE,
                len(filtered),
                partial(self._set_filter_and_offset, self._status_filter),
            ),
        ]

    def _set_filter_and_offset(self, status: str, first_index: int) -> None:
        self._status_filter, self._first_index = status, first_index

    def _compose_bulk_release_buttons(
        self, filtered: list[ReleasableText], visible: list[ReleasableText]
    ) -> HorizontalContainer:
        """Build the bulk release buttons, which ignore texts that arrive after this call."""
        if self._status_filter != "waiting" or not filtered:
            return HorizontalContainer("bulk", [])
        revoked = self.study.state.revoked
        without_matches = [
            free_text
            for free_text in filtered
            if len(self._split_at_sensitive_text(free_text)) == 1 and free_text not in revoked
        ]
        batches = {
            f"Release the {len(without_matches)} with nothing marked": without_matches,
            f"Release the {len(visible)} copies below": visible,
        }
        return HorizontalContainer(
            "bulk",
            [
                self.create_button(
                    f"{label} {hash(tuple(batch))}",
                    label,
                    partial(self._release_texts, batch),
                    "bulk",
                )
                for label, batch in batches.items()
                if batch
            ],
        )

    def _release_texts(self, free_texts: list[ReleasableText]) -> None:
        with self.study.transaction():
            for free_text in free_texts:
                self.study.release_or_withhold_text(
                    free_text, self._get_text_to_release(free_text), is_reviewed=True
                )
        for free_text in free_texts:
            self.unsaved_text.pop(self._get_field_id(free_text), None)
        self.show_message("bulk", f"{format_count(len(free_texts), 'text')} released.")

    def _format_free_text_heading(self, free_text: ReleasableText) -> str:
        if free_text.expert and free_text.question:
            return f"{free_text.expert} on {free_text.question}"
        if free_text == get_discussion_notes(self.study.state, free_text.question):
            return f"Notes of the discussion of {free_text.question}"
        if free_text == get_consensus_minutes(self.study.state, free_text.question):
            return f"Minutes of the consensus on {free_text.question}"
        return f"Why {free_text.expert or free_text.question} is excluded"

    def _compose_review_row(self, free_text: ReleasableText) -> StyledContainer:
        id, status = self._get_field_id(free_text), self._get_release_status(free_text)
        field = self.create_field(
            id, "The copy that others see", self._get_text_to_release(free_text), rows=2
        )
        label = "Save the copy" if status == "released" else "Release"
        button = partial(self.create_button, location=id)
        buttons: list[Block] = [
            button(f"release {id}", label, partial(self._release_texts, [free_text]), primary=True)
        ]
        if status != "withheld":
            buttons.append(
                button(
                    f"withhold {id}",
                    "Keep private",
                    partial(self.study.release_or_withhold_text, free_text, None),
                )
            )
        if field.text != free_text.text:
            restore = partial(self.unsaved_text.__setitem__, id, free_text.text)
            buttons.append(button(f"restore {id}", "Use the original", restore))
        source = [
            Text(self._format_free_text_heading(free_text), "heading"),
            HighlightedText(self._split_at_sensitive_text(free_text)),
        ]
        if free_text in self.study.state.revoked:
            source.append(
                Text("This is private again: a new name or true value matches it.", "warning")
            )
        original = StyledContainer("original", "text-block", source)
        public_copy = StyledContainer(
            "copy",
            "text-block",
            [field, HorizontalContainer("steps", buttons), *self.build_message_blocks(id)],
        )
        return StyledContainer(id, "pair", [original, public_copy])
