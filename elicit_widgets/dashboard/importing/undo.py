"""The Import tab's controls for undoing the last import."""

from functools import partial

from elicit_widgets.errors import InputError
from elicit_widgets.formatting import format_list
from elicit_widgets.study.undo.plan import MergeUndoPlan
from elicit_widgets.ui.blocks import Block, HorizontalContainer, StyledContainer, Table, Text
from elicit_widgets.ui.form_page import FormPage

_MAX_LISTED_NAMES = 12


class UndoControls:
    """Offers to undo the last import, and first lists what the undo removes and keeps."""

    def __init__(self, page: FormPage) -> None:
        self._page = page
        self.is_confirming = False
        self._cached_plan: tuple[int, MergeUndoPlan] | None = None  # with its revision

    def _get_plan(self) -> MergeUndoPlan:
        study = self._page.study
        if self._cached_plan is None or self._cached_plan[0] != study.state.revision:
            plan = study.undo_merge(dry_run=True)
            self._cached_plan = study.state.revision, plan
        return self._cached_plan[1]

    def build_blocks(self) -> list[Block]:
        if not (merges := self._page.study.state.merges):
            return []
        revision, merge = merges[-1]
        if self.is_confirming:
            return [self._build_confirmation_card(revision)]
        button = self._page.create_button(
            "undo import", "Undo it", partial(setattr, self, "is_confirming", True)
        )
        label = Text(f"The last import was {format_list(merge.files)}.")
        return [HorizontalContainer("last", [label, button])]

    def _build_confirmation_card(self, merge_revision: int) -> Block:
        plan = self._get_plan()
        blocks: list[Block] = [Text(f"Undo the import of {format_list(plan.files)}?", "heading")]
        if plan.removed:
            rows = [
                [f"{heading} ({len(names):,})", format_list(names, _MAX_LISTED_NAMES)]
                for heading, names in plan.removed.items()
            ]
            blocks += [
                Text("These will be removed. Any answer that the import replaced will return."),
                Table([["What will go", "Details"], *rows], left_aligned=True),
            ]
        if plan.kept:
            rows = [list(item) for item in plan.kept.items()]
            blocks += [
                Text("These came with the import but must stay, because later work needs them."),
                Table([["What must stay", "Reason"], *rows], left_aligned=True),
            ]
        else:
            blocks.append(Text("Nothing from this import has to stay."))
        undo = partial(self._undo_import, plan)
        buttons: list[Block] = [
            self._page.create_button(
                f"take back {merge_revision}", "Undo the import", undo, "top", primary=True
            ),
            self._page.create_button(
                "keep", "Keep the import", partial(setattr, self, "is_confirming", False)
            ),
        ]
        return StyledContainer("undoing", "card", [*blocks, HorizontalContainer("steps", buttons)])

    def _undo_import(self, displayed_plan: MergeUndoPlan) -> None:
        """Undo the last import, unless the effect now differs from `displayed_plan`."""
        with self._page.study.transaction():
            plan = self._get_plan()
            if (plan.removed, plan.kept) != (displayed_plan.removed, displayed_plan.kept):
                raise InputError("The study has just changed. Check the list, and undo it again.")
            self._page.study.undo_merge()
        self.is_confirming = False
        lines = [f"The import of {format_list(plan.files)} was undone."]
        if plan.kept:
            labels = format_list(label[0].lower() + label[1:] for label in plan.kept)
            lines.append(f"The study keeps {labels}.")
        self._page.show_message("top", "\n".join(lines))
