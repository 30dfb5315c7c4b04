"""The result of a merge or a dry run."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

lazy import pandas as pd

from elicit_widgets.formats.merge.policy import CHANGE_KIND_LABELS, ChangeKind
from elicit_widgets.formats.merge.queries import MergeQuery
from elicit_widgets.formats.tables.cells import cell_to_text
from elicit_widgets.formats.tables.report import TableReport
from elicit_widgets.formatting import Table, format_count, format_list, round_significant
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.state.import_history import AnswerKey

ChangeType = Literal["added", "changed", "withdrawn", "skipped", "unchanged", "left out"]
_ANSWER_KINDS = ("new-answers", "changed-answers", "withdrawals", "skips")
_MAX_PRINTED_QUERIES = 20


def format_answer(answer: Answer | None) -> str:
    if answer is None:
        return ""
    numbers = (
        [] if answer.value is None else answer.kind_definition.list_answer_numbers(answer.value)
    )
    texts = [
        "–" if number is None else cell_to_text(round_significant(number, 12)) for number in numbers
    ]
    if isinstance(answer.value, dict):
        texts = [f"{name} {text}" for name, text in zip(answer.value, texts, strict=True)]
    formatted = " / ".join(texts) or "no answer"
    formatted += " (unfinished)" if answer.draft else ""
    return f"{formatted} “{answer.rationale}”" if answer.rationale else formatted


class AnswerChange(NamedTuple):
    """The effect of a merge on one answer. `reason` explains why it was left out, if it was."""

    effect: ChangeType
    old: Answer | None
    new: Answer
    reason: str = ""

    @property
    def pair(self) -> AnswerKey:
        return self.new.expert, self.new.question


@dataclass
class FileMergeReport:
    """The result of merging one file.

    Attributes:
        errors: A message for each invalid row, or the reason why the file is unreadable.
        tables: The mapping of each of its tables, and the outcome of each row.
        preview_rows: The first parsed answers, each with its location in the file.
    """

    name: str
    paths: list[Path] = field(default_factory=list)
    levels: tuple[float, ...] = ()
    changes: list[AnswerChange] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    preview_rows: list[tuple[str, Answer]] = field(default_factory=list)
    tables: list[TableReport] = field(default_factory=list)
    added_questions: list[str] = field(default_factory=list)
    queries: list[MergeQuery] = field(default_factory=list)

    def add_id_list_note(self, label: str, ids: list[str]) -> None:
        """Add a note that lists `ids` after `label`, unless `ids` is empty."""
        if ids:
            self.notes.append(f"{label}: {format_list(ids)}.")

    def format_summary(self) -> str:
        if self.errors and not (self.changes or self.added_questions):
            return "It cannot be imported yet."
        return " ".join(_list_summary_lines(self.changes, self.added_questions))


def _list_summary_lines(
    changes: list[AnswerChange], question_ids: list[str], list_pairs: bool = False
) -> list[str]:
    """Count `changes` and name the added `question_ids`. A list of questions has no counts."""
    lines = [summarize_changes(changes, list_pairs)] if changes or not question_ids else []
    if question_ids:
        count = format_count(len(question_ids), "question")
        lines.append(f"{count} added: {format_list(question_ids)}.")
    return lines


def _format_answer_keys(pairs: list[AnswerKey]) -> str:
    return format_list(f"{expert} on {question}" for expert, question in pairs)


def _list_answer_keys_by_effect(changes: list[AnswerChange], effect: ChangeType) -> list[AnswerKey]:
    return [change.pair for change in changes if change.effect == effect]


def summarize_changes(changes: list[AnswerChange], list_pairs: bool = False) -> str:
    """Count `changes` by effect. With `list_pairs`, also list the changed and withdrawn ones."""
    parts = [f"{format_count(len(_list_answer_keys_by_effect(changes, 'added')), 'answer')} added"]
    for effect in ("changed", "withdrawn", "skipped", "unchanged", "left out"):
        pairs = _list_answer_keys_by_effect(changes, effect)
        if pairs or effect in ("changed", "unchanged"):
            show_pairs = list_pairs and pairs and effect in ("changed", "withdrawn")
            parts.append(
                f"{len(pairs):,} {effect}"
                + (f" ({_format_answer_keys(pairs)})" if show_pairs else "")
            )
    return ", ".join(parts) + "."


@dataclass
class MergeResult:
    """The changes that a merge made, or with `dry_run` would make.

    Attributes:
        added, changed, withdrawn, unchanged: The answers, as (expert id, question id) pairs.
        left_out: The pairs that were not imported, by reason.
        faults: A message for each invalid row or file, with its location and cause.
        taken, declined: The names of the changes that were made, and of those that `leave_out`
            rejected, by kind.
        queries: Each ambiguity, with the keyword arguments that would settle it in `choices`.
        notes: All other messages from the readers and the merge.
    """

    files: list[FileMergeReport] = field(default_factory=list)
    general_notes: list[str] = field(default_factory=list)
    dry_run: bool = False
    has_changes: bool = False
    taken: dict[ChangeKind, list[str]] = field(default_factory=dict)
    declined: dict[ChangeKind, list[str]] = field(default_factory=dict)
    queries: list[MergeQuery] = field(default_factory=list)

    @property
    def changes(self) -> list[AnswerChange]:
        return [change for file in self.files for change in file.changes]

    @property
    def added(self) -> list[AnswerKey]:
        return _list_answer_keys_by_effect(self.changes, "added")

    @property
    def changed(self) -> list[AnswerKey]:
        return _list_answer_keys_by_effect(self.changes, "changed")

    @property
    def withdrawn(self) -> list[AnswerKey]:
        return _list_answer_keys_by_effect(self.changes, "withdrawn")

    @property
    def unchanged(self) -> list[AnswerKey]:
        return _list_answer_keys_by_effect(self.changes, "unchanged")

    @property
    def left_out(self) -> dict[str, list[AnswerKey]]:
        pairs_by_reason: dict[str, list[AnswerKey]] = {}
        for change in self.changes:
            if change.effect == "left out":
                pairs_by_reason.setdefault(change.reason, []).append(change.pair)
        return pairs_by_reason

    @property
    def faults(self) -> list[str]:
        return [error for file in self.files for error in file.errors]

    @property
    def notes(self) -> list[str]:
        file_notes = (note for file in self.files for note in file.notes)
        return list(dict.fromkeys([*file_notes, *self.general_notes]))

    def to_rows(self, include_unchanged: bool = True) -> Table:
        rows = [
            [
                *change.pair,
                change.effect,
                format_answer(change.old),
                format_answer(change.new),
                change.reason,
                file.name,
            ]
            for file in self.files
            for change in file.changes
            if include_unchanged or change.effect != "unchanged"
        ]
        return [["expert", "question", "effect", "old", "new", "reason", "file"], *rows]

    def table(self) -> pd.DataFrame:
        """Return the effect of the merge on each answer in the files.

        Returns:
            A DataFrame with the columns expert, question, effect, old, new, reason and file.

        Examples:
            >>> import pandas as pd
            >>> import elicit_widgets as ew
            >>> row = {"expert": "E1", "question": "depth", "p5": 3, "p50": 10, "p95": 40}
            >>> ew.merge(ew.Study(), pd.DataFrame([row])).table()["effect"].tolist()
            ['added']
        """

        header, *rows = self.to_rows()
        return pd.DataFrame(rows, columns=header)

    def rows(self) -> pd.DataFrame:
        """Return what became of each non-empty row of the tables in the files.

        Returns:
            A DataFrame with the columns table, row, status and reason. The status is "heading",
            "imported", "superseded", "left out" or "faulty".

        Examples:
            >>> import pandas as pd
            >>> import elicit_widgets as ew
            >>> row = {"expert": "E1", "question": "depth", "p5": 3, "p50": 10, "p95": 40}
            >>> ew.merge(ew.Study(), pd.DataFrame([row])).rows()["status"].tolist()
            ['heading', 'imported']
        """
        rows = [
            (report.table.name, row_number, *outcome)
            for file in self.files
            for report in file.tables
            for row_number, outcome in sorted(report.outcomes.items())
        ]
        return pd.DataFrame(rows, columns=["table", "row", "status", "reason"])

    def describe_left_out_changes(self) -> list[str]:
        """Return a sentence for each reason that answers, or other changes, are left out."""
        return [
            f"The import leaves out {format_count(len(pairs), 'answer')}, because {reason}: "
            f"{_format_answer_keys(pairs)}."
            for reason, pairs in self.left_out.items()
        ] + self.describe_declined_metadata()

    def describe_declined_metadata(self) -> list[str]:
        """Return a sentence for each declined kind of change, other than changes to answers."""
        return [
            f"You chose to leave out these {CHANGE_KIND_LABELS[kind]}: {format_list(names)}."
            for kind, names in self.declined.items()
            if kind not in _ANSWER_KINDS
        ]

    def list_messages(self) -> list[str]:
        """Return the notes, followed by the descriptions of what was left out."""
        return self.notes + self.describe_left_out_changes()

    def format_query_lines(self) -> list[str]:
        lines = [
            line for query in self.queries[:_MAX_PRINTED_QUERIES] for line in query.format_lines()
        ]
        if (hidden_count := len(self.queries) - _MAX_PRINTED_QUERIES) > 0:
            lines.append(f"And {hidden_count:,} more, which the result's `queries` lists.")
        return lines

    def __repr__(self) -> str:
        lines = ["A dry run, which changes nothing:"] if self.dry_run else []
        question_ids = [question_id for file in self.files for question_id in file.added_questions]
        lines += _list_summary_lines(self.changes, question_ids, list_pairs=True)
        if len(self.files) > 1:
            lines += [f"{file.name}: {file.format_summary()}" for file in self.files]
        lines += [
            f"{report.table.name} has {report.format_counts()}"
            for file in self.files
            for report in file.tables
            if not report.is_exported
        ]
        lines += self.list_messages() + [f"Not used: {error}" for error in self.faults]
        return "\n".join(lines + self.format_query_lines())
