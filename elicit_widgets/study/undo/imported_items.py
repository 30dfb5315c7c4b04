"""Tracks the items that a merge added through later renames, edits and removals."""

from dataclasses import dataclass, field
from typing import Literal

ItemKind = Literal[
    "question", "true value", "expert", "group", "derived quantity", "section", "image", "round",
    "levels", "withdrawal",
]  # fmt: skip


@dataclass(eq=False)
class ImportedItem:
    """An item that a merge added to a study.

    Attributes:
        id: Its latest id. For a true value or a withdrawal, this is the id of the question.
        keep_reason: A sentence on why the undo must keep it, or "" if the undo removes it.
        dependencies: The imported items that must be kept if this one is.
    """

    kind: ItemKind
    id: str
    keep_reason: str = ""
    dependencies: list[ImportedItem] = field(default_factory=list)

    @property
    def label(self) -> str:
        match self.kind:
            case "levels":
                return f"The percentile levels {self.id}"
            case "true value":
                return f"The true value of {self.id}"
            case "withdrawal":
                return f"The withdrawal of answers to {self.id}"
            case "round":
                return f"Round {self.id}"
        return f"The {self.kind} {self.id}"

    def mark_kept(self, reason: str) -> None:
        """Keep this item and its dependencies. The first `reason` is the one that is reported."""
        if not self.keep_reason:
            self.keep_reason = reason
            for dependency in self.dependencies:
                dependency.mark_kept(f"A {self.kind} that stays depends on it.")


class ImportedItemIndex:
    """The imported items that exist at one revision, by kind and id at that revision."""

    def __init__(self) -> None:
        self._items: dict[tuple[ItemKind, str], ImportedItem] = {}

    def get_or_add(self, kind: ItemKind, item_id: str) -> ImportedItem:
        return self._items.setdefault((kind, item_id), ImportedItem(kind, item_id))

    def find_items(self, kind: ItemKind, *item_ids: str) -> list[ImportedItem]:
        """Return the imported items among `item_ids`, ignoring the ids of all other items."""
        return [item for item_id in item_ids if (item := self._items.get((kind, item_id)))]

    def list_items(self, kind: ItemKind | None = None) -> list[ImportedItem]:
        return [item for item in self._items.values() if kind in (None, item.kind)]

    def pop_items(self, kind: ItemKind, item_id: str) -> list[ImportedItem]:
        """Stop tracking `item_id`, which a new item may reuse. Return the item, if imported."""
        item = self._items.pop((kind, item_id), None)
        return [item] if item else []

    def rename_items(self, kind: ItemKind, old_id: str, new_id: str) -> list[ImportedItem]:
        """Track the item `old_id` as `new_id`. Return the item, if imported."""
        items = self.pop_items(kind, old_id)
        for item in items:
            item.id, self._items[kind, new_id] = new_id, item
        return items
