"""The mapping of a table while the proposal's steps complete it."""

import re
from collections.abc import Iterable, Sequence

from elicit_widgets.formats.import_batch import ImportBatch
from elicit_widgets.formats.merge import matching
from elicit_widgets.formats.tables.columns import FieldKey
from elicit_widgets.formats.tables.headers import normalize_alias, parse_header_row
from elicit_widgets.formats.tables.mapping import (
    PROBABILITY_FIELDS,
    ColumnRole,
    Role,
    TableMapping,
    find_columns,
)
from elicit_widgets.formats.tables.proposal import user_choices
from elicit_widgets.formats.tables.table import Table

UNASSIGNED, METADATA = ColumnRole(), ColumnRole("metadata")
EXPERT, QUESTION = ColumnRole("expert", "expert"), ColumnRole("question", "question")
_PERSON_ID = re.compile(
    r"(?i:e|expert|judge|assessor|participant|respondent|forecaster|panelist|person)"
    r"[ _.-]?(\d+|[A-Z])|[A-Z]|(Dr|Prof|Mr|Mrs|Ms)\.? .+"
)
_EVENT_WORDING = re.compile(
    r"(^|[:.] )will[ _]|probab|chance|likel|^(is|does|has|would) (?!you).*\?$", re.I
)


class MappingDraft:
    """The columns of `table` as mapped so far, starting from the headings and the user's choices.

    Attributes:
        fixed: The columns that the user has settled, by index. No step overrides them.
        heading_type: One of `HEADING_TYPES`, or "" while it is not known.
    """

    def __init__(self, batch: ImportBatch, table: Table) -> None:
        self.batch, self.table, self.headings = batch, table, table.headings
        self.fixed = user_choices.collect_fixed_columns(table, batch.options)
        self.heading_type = user_choices.get_chosen_heading_type(table, batch.options)
        self.columns = parse_header_row(table.headings, self.fixed)
        if implied := user_choices.extend_selected_roles(table, batch.options):
            unassigned = self.mapping.find_unassigned_numeric_columns(table)
            if any(isinstance(column.field, float) for column in self.columns):
                implied = {
                    index: column
                    for index, column in implied.items()
                    if column.field not in PROBABILITY_FIELDS
                }
            self.fixed |= {index: implied[index] for index in unassigned if index in implied}
            self.columns = parse_header_row(table.headings, self.fixed)

    @property
    def mapping(self) -> TableMapping:
        return TableMapping(tuple(self.columns), self.heading_type)

    @property
    def value_names(self) -> list[str]:
        """The distinct names in the headings of the value columns."""
        names = (column.name for column in self.columns if column.role == "value")
        return list(dict.fromkeys(filter(None, names)))

    @property
    def has_expert_names(self) -> bool:
        """Whether a column of names, or the `expert` keyword, says whose each row is."""
        return bool(self.find("expert", "expert") or self.batch.options.expert)

    def find(self, role: Role, *fields: FieldKey) -> list[int]:
        """Return the indices of the columns that have `role` and, if any are given, `fields`."""
        return find_columns(self.columns, role, *fields)

    def find_unfixed(self, role: Role, *fields: FieldKey) -> list[int]:
        """Return the indices that `find` gives, without those that the user has settled."""
        return [index for index in self.find(role, *fields) if index not in self.fixed]

    def assign(self, indices: Iterable[int], column: ColumnRole) -> None:
        """Map the columns at `indices` to `column`, unless the user has settled them."""
        for index in indices:
            if index not in self.fixed:
                self.columns[index] = column

    def get_distinct_texts(self, index: int) -> list[str]:
        return self.table.columns[index].distinct_texts

    def get_normalized_heading(self, index: int) -> str:
        return normalize_alias(self.headings[index])

    def count_distinct_rows(self, indices: Iterable[int]) -> int:
        """Return how many different combinations of text the columns at `indices` have."""
        return len(set(zip(*(self.table.columns[index].texts for index in indices), strict=True)))

    def has_one_text_per_key(self, index: int, key_indices: Iterable[int]) -> bool:
        """Return whether the columns at `key_indices` determine the filled cells of `index`."""
        columns = (self.table.columns[other].texts for other in (index, *key_indices))
        rows = {row for row in zip(*columns, strict=True) if row[0]}
        return len(rows) == len({row[1:] for row in rows})

    def are_questions(self, texts: Iterable[str]) -> bool:
        """Return whether each of `texts` is worded as a question, or is one of the study's."""
        state = self.batch.target
        return all(
            text.endswith("?") or (state and matching.is_known_question(state, text))
            for text in texts
        )

    def are_experts(self, texts: Sequence[str]) -> bool:
        """Return whether `texts` are ids such as "E1", or are mostly the study's experts."""
        expert_ids = self.batch.target.experts if self.batch.target else ()
        known_count = sum(text in expert_ids for text in texts)
        return all(map(_PERSON_ID.fullmatch, texts)) or 2 * known_count > len(texts)

    def is_event(self, text: str) -> bool:
        """Return whether `text` names one of the study's events, or is worded as an event."""
        state = self.batch.target
        if state and (question_id := matching.find_question_id_by_text(state, text)):
            return not state.questions[question_id].kind_definition.is_quantity
        return bool(_EVENT_WORDING.search(text))
