"""Records how a table was mapped, and what became of each of its non-empty rows."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, get_args

from elicit_widgets.formats.tables.mapping import TableMapping
from elicit_widgets.formats.tables.table import Table
from elicit_widgets.formatting import format_count, format_list
from elicit_widgets.study.answer import Answer

# A row with several answers gets the last of these that applies to any of them.
RowStatus = Literal["heading", "left out", "superseded", "imported", "faulty"]
_STATUSES: tuple[RowStatus, ...] = get_args(RowStatus)


class RowOutcome(NamedTuple):
    """What became of a row. A superseded row's `reason` names the row that replaces it."""

    status: RowStatus
    reason: str = ""


RecordKey = tuple[str, str, int, bool]


def get_record_key(answer: Answer) -> RecordKey:
    """Return what identifies `answer`, in its file's ids, among a batch's last answers."""
    return answer.expert, answer.question, answer.round, answer.draft


@dataclass
class TableReport:
    """The mapping of one table, and the outcome of each of its rows by row number.

    Attributes:
        is_exported: Whether this package wrote the table, so its mapping is not in doubt.
        queried_columns: The indices of the columns whose role the user must choose.
        rows_by_answer: The row numbers of each answer that no other row supersedes.
    """

    table: Table
    mapping: TableMapping
    is_exported: bool = False
    queried_columns: list[int] = field(default_factory=list)
    outcomes: dict[int, RowOutcome] = field(default_factory=dict)
    rows_by_answer: dict[RecordKey, list[int]] = field(default_factory=dict)

    def record_outcome(
        self, row_numbers: Iterable[int], status: RowStatus, reason: str = ""
    ) -> None:
        """Set the outcome of the rows `row_numbers`, unless one has a status that outranks it."""
        outcome, rank = RowOutcome(status, reason), _STATUSES.index(status)
        for row_number in row_numbers:
            previous = self.outcomes.get(row_number)
            if previous is None or _STATUSES.index(previous.status) < rank:
                self.outcomes[row_number] = outcome

    def with_rejected_answers(self, rejections: Mapping[RecordKey, RowOutcome]) -> TableReport:
        """Return a copy in which a row whose answers are all in `rejections` has that outcome."""
        outcomes, taken_rows = dict[int, RowOutcome](), set[int]()
        for key, row_numbers in self.rows_by_answer.items() if rejections else ():
            if key in rejections:
                outcomes |= dict.fromkeys(row_numbers, rejections[key])
            else:
                taken_rows.update(row_numbers)
        return replace(
            self,
            outcomes=self.outcomes
            | {
                number: outcome
                for number, outcome in outcomes.items()
                if number not in taken_rows and self.outcomes[number].status == "imported"
            },
        )

    def leave_out_table(self, reason: str) -> None:
        """Record that no row below the headings is read."""
        self.rows_by_answer = {}
        for row_number, _ in self.table.sheet.rows:
            if self.outcomes.get(row_number) != RowOutcome("heading"):
                self.outcomes[row_number] = RowOutcome("left out", reason)

    def format_counts(self) -> str:
        """Return a sentence that counts the rows by status."""
        counts = Counter(outcome.status for outcome in self.outcomes.values())
        parts = [format_count(counts["heading"], "heading row")] if counts["heading"] else []
        parts += [
            f"{counts[status]:,} {status}"
            for status in ("imported", "superseded", "left out", "faulty")
            if counts[status]
        ]
        return f"{format_count(counts.total(), 'row')}: {format_list(parts)}."

    def describe_unimported_rows(self) -> list[str]:
        """Return a note for each reason that rows were left out, and one on superseded rows."""
        rows_by_reason: dict[str, list[str]] = {}
        superseded = []
        for row_number, (status, reason) in sorted(self.outcomes.items()):
            if status == "left out":
                rows_by_reason.setdefault(reason, []).append(str(row_number))
            elif status != "faulty" and reason:
                superseded.append(f"row {row_number} {reason}")
        name = self.table.name
        return [f"{name}: {format_list(superseded)}."] * bool(superseded) + [
            f"{name}: left out {'rows' if rows[1:] else 'row'} {format_list(rows)} ({reason})."
            for reason, rows in rows_by_reason.items()
        ]
