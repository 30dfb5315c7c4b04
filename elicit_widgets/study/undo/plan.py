"""The description of an undo, which `Study.undo_merge(dry_run=True)` returns."""

from dataclasses import dataclass

from elicit_widgets.formatting import format_list
from elicit_widgets.study.events import MergeUndone


@dataclass(frozen=True, repr=False)
class MergeUndoPlan:
    """What undoing the last merge removes, and what it must keep.

    Attributes:
        files: The names of the files that the merge imported.
        removed: The current names of the items that are removed, by a heading such as "Questions".
        kept: The reason why each imported item stays, by a label such as "The expert E1".
        event: The event that performs the undo.
    """

    files: list[str]
    removed: dict[str, list[str]]
    kept: dict[str, str]
    event: MergeUndone

    def describe_kept_items(self) -> list[str]:
        return [f"{label} must stay. {reason}" for label, reason in self.kept.items()]

    def __repr__(self) -> str:
        lines = [f"Undoing the import of {format_list(self.files)} would remove:"]
        lines += [
            f"  {heading} ({len(names):,}): {format_list(names)}"
            for heading, names in self.removed.items()
        ]
        return "\n".join([*lines, *self.describe_kept_items()])
