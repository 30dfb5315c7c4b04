"""The Import tab's preview of a merge, with a checkbox for each kind of change, and Apply."""

from functools import partial

from elicit_widgets.dashboard.importing.session import ImportSession
from elicit_widgets.formats.import_batch import format_errors
from elicit_widgets.formats.merge.conflicts import CONFLICT_REASON
from elicit_widgets.formats.merge.policy import CHANGE_KIND_LABELS, ChangeKind
from elicit_widgets.formats.merge.result import MergeResult, format_answer
from elicit_widgets.formatting import format_count, format_list
from elicit_widgets.ui.blocks import Block, HorizontalContainer, StyledContainer, Table, Text
from elicit_widgets.ui.form_page import FormPage

PAGE_SIZE = 50
_MAX_LISTED_ERRORS = 20
_EFFECT_ORDER = ("withdrawn", "changed", "left out", "skipped", "added")
_COUNTED_NOUNS: dict[ChangeKind, str] = {
    "new-answers": "new answer",
    "changed-answers": "changed answer",
    "withdrawals": "withdrawal",
    "skips": "skip",
    "new-questions": "new question",
    "true-values": "true value",
    "new-experts": "new expert",
    "new-rounds": "new round",
    "settings": "setting",
    "exclusions": "exclusion",
    "locks": "lock",
    "consents": "consent",
    "tags": "tagged expert",
    "releases": "released text",
}


def _describe_merge(result: MergeResult) -> list[str]:
    """Return sentences on the changes in `result`, in the conditional if it is a dry run."""
    counts = [
        format_count(len(names), _COUNTED_NOUNS[kind]) for kind, names in result.taken.items()
    ]
    if counts:
        verb = "would bring" if result.dry_run else "brought"
        lines = [f"The import {verb} {format_list(counts, len(counts))}."]
    else:
        lines = [f"The import {'would change' if result.dry_run else 'changed'} nothing."]
    if question_ids := result.taken.get("new-questions"):
        lines.append(f"These questions are new: {format_list(question_ids, 20)}.")
    if result.unchanged:
        count = format_count(len(result.unchanged), "answer")
        lines.append(f"The study already has {count} from these files.")
    return lines


class MergePreviewCard:
    """Lists the changes that the import would make, and applies or cancels it."""

    def __init__(self, page: FormPage, session: ImportSession) -> None:
        self._page, self._session = page, session

    def build_block(self, preview: MergeResult) -> StyledContainer:
        page = self._page
        blocks: list[Block] = [
            Text("What would change", "heading"),
            Text(" ".join(_describe_merge(preview))),
            *self._build_change_kind_checkboxes(preview),
        ]
        if notes := preview.general_notes + preview.describe_declined_metadata():
            blocks.append(Text("\n".join(notes), "note"))
        if conflict_count := len(preview.left_out.get(CONFLICT_REASON, ())):
            message = (
                f"The study differs from the files on {format_count(conflict_count, 'answer')}, "
                "and nothing shows which is newer. Choose above which to keep."
            )
            blocks.append(Text(message, "warning"))
        label = "Apply, without what is faulty" if preview.faults else "Apply"
        is_ready = not conflict_count and (
            preview.has_changes or (bool(preview.changes) and not preview.faults)
        )
        apply = partial(self._apply_import, self._session.preview_revision)
        buttons: list[Block] = [
            page.create_button("apply", label, apply, "steps", primary=True, enabled=is_ready),
            page.create_button("cancel", "Cancel", self._session.reset),
        ]
        blocks += [
            HorizontalContainer("steps", buttons),
            *page.build_message_blocks("steps"),
            *self._build_changes_table(preview),
        ]
        return StyledContainer("outcome", "card", blocks)

    def _build_change_kind_checkboxes(self, preview: MergeResult) -> list[Block]:
        offered = preview.taken | preview.declined
        checkboxes: list[Block] = [
            self._page.create_switch(
                f"take {kind}",
                f"{label.capitalize()} ({len(offered[kind]):,})",
                kind in preview.taken,
                partial(self._session.set_change_kind_taken, kind),
            )
            for kind, label in CHANGE_KIND_LABELS.items()
            if kind in offered
        ]
        if not checkboxes:
            return []
        help_text = (
            "Clear a box to leave those changes out. Import the file again to take them later."
        )
        return [HorizontalContainer("change kinds", checkboxes), Text(help_text, "quiet")]

    def _build_changes_table(self, preview: MergeResult) -> list[Block]:
        changes = [change for change in preview.changes if change.effect in _EFFECT_ORDER]
        if not changes:
            return []
        changes.sort(key=lambda change: _EFFECT_ORDER.index(change.effect))
        session = self._session
        first_index = session.first_change_index = min(
            session.first_change_index, (len(changes) - 1) // PAGE_SIZE * PAGE_SIZE
        )
        rows = [
            [
                *change.pair,
                change.effect + (f", because {change.reason}" if change.reason else ""),
                format_answer(change.old),
                format_answer(change.new),
            ]
            for change in changes[first_index : first_index + PAGE_SIZE]
        ]
        header = ["Expert", "Question", "Would be", "In the study", "In the file"]
        pager = self._page.create_pager(
            first_index, PAGE_SIZE, len(changes), partial(setattr, session, "first_change_index")
        )
        return [Table([header, *rows], left_aligned=True), *pager]

    def _apply_import(self, displayed_revision: int) -> None:
        result = self._session.apply_and_reset(displayed_revision)
        lines = _describe_merge(result) + result.general_notes + result.describe_left_out_changes()
        if result.faults:
            lines += [
                "These rows or files were faulty, and were not imported:",
                format_errors(result.faults, _MAX_LISTED_ERRORS),
            ]
        self._page.show_message("top", "\n".join(lines), "warning" if result.faults else "success")
