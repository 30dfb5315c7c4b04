"""The user's decisions about a merge: which kinds of change to take, and how conflicts end."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal

from elicit_widgets.errors import InputError, validate_choice
from elicit_widgets.study.state.import_history import AnswerKey

ChangeKind = Literal[
    "new-answers", "changed-answers", "withdrawals", "skips", "new-questions", "true-values",
    "new-experts", "new-rounds", "settings", "exclusions", "locks", "consents", "tags", "releases",
]  # fmt: skip
CHANGE_KIND_LABELS: dict[ChangeKind, str] = {
    "new-answers": "new answers",
    "changed-answers": "changed answers",
    "withdrawals": "withdrawals",
    "skips": "skips",
    "new-questions": "new questions",
    "true-values": "true values",
    "new-experts": "new experts",
    "new-rounds": "new rounds",
    "settings": "settings",
    "exclusions": "exclusions",
    "locks": "locks",
    "consents": "consents",
    "tags": "tags",
    "releases": "releases of text",
}


def format_leave_out_reason(kind: ChangeKind) -> str:
    return f"you chose to leave out {CHANGE_KIND_LABELS[kind]}"


@dataclass(frozen=True)
class MergePolicy:
    """The arguments `leave_out`, `take` and `newer` of `merge`, which documents them."""

    leave_out: Collection[str] = ()
    take: Collection[AnswerKey] = ()
    newer: Sequence[str] = ()

    def __post_init__(self) -> None:
        for kind in self.leave_out:
            validate_choice("leave_out", kind, CHANGE_KIND_LABELS)
        for pair in self.take:
            if not isinstance(pair, tuple) or len(pair) != 2:
                raise InputError(f"take must list (expert, question) tuples, not {pair!r}.")

    def find_newer_file(self, file_names: Collection[str]) -> str | None:
        """Return the one of `file_names` that comes first in `newer`, or None."""
        return next((name for name in self.newer if name in file_names), None)


@dataclass
class ChangeFilter:
    """Accepts or rejects each change of one merge by its kind, and records all of them.

    Attributes:
        names_by_kind: The names of the offered changes, as ordered sets, whether accepted or not.
        declined_answers: The (expert id, question id) pairs of the rejected answers.
    """

    policy: MergePolicy = field(default_factory=MergePolicy)
    names_by_kind: dict[ChangeKind, dict[str, None]] = field(default_factory=dict)
    declined_answers: set[AnswerKey] = field(default_factory=set)

    def is_left_out(self, kind: ChangeKind) -> bool:
        return kind in self.policy.leave_out

    def offer_change(self, kind: ChangeKind, name: str) -> bool:
        """Record the change `name`, and return whether changes of `kind` are accepted."""
        self.names_by_kind.setdefault(kind, {})[name] = None
        return not self.is_left_out(kind)

    def list_changes(self, *, is_left_out: bool) -> dict[ChangeKind, list[str]]:
        """Return the names of changes by kind: the rejected if `is_left_out`, or the accepted."""
        return {
            kind: list(self.names_by_kind[kind])
            for kind in CHANGE_KIND_LABELS
            if kind in self.names_by_kind and self.is_left_out(kind) == is_left_out
        }
