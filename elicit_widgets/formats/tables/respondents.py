"""Identifies the expert of each table row, and the rows that are not responses."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import PurePath

from elicit_widgets.errors import InputError
from elicit_widgets.formats.import_batch import ImportBatch
from elicit_widgets.formats.import_choices import format_keyword
from elicit_widgets.formats.merge import matching
from elicit_widgets.formats.tables.headers import get_alias_rank
from elicit_widgets.formats.tables.mapping import MappingError
from elicit_widgets.formats.tables.report import TableReport
from elicit_widgets.formats.tables.summaries import find_summary_row_labels
from elicit_widgets.study.state.import_history import AmbiguousTimestamp

_PLACEHOLDER = re.compile(
    r"[\W_]*|anon(?:ym\w*|iem|\.)?(?: [a-z]+)?|an[oó]nim\w*|\(\D*\)|匿名|keine "
    r"angabe|n/a|#n/a|n\.a\.?|none|null|unknown|no name|x{3,}"
    r"|prefer not to \w+|not (?:given|provided|stated)",
    re.I,
)
_DITTO_VALUES = ('"', "''", "“", "”", "〃", "ditto")
_NAMESAKE_OPTIONS = {"": "Choose…", "apart": "Different people", "same": "The same person"}
_BLANK_NAME_OPTIONS = {
    "": "Choose…",
    "above": "The expert in the row above",
    "anonymous": "Each is another respondent",
}


class RespondentResolver:
    """Gives each row of one table an expert id, from its name, e-mail address, id or position."""

    def __init__(self, batch: ImportBatch, report: TableReport, file_name: str) -> None:
        self._batch, self._file_name = batch, file_name
        self._table, self._mapping = report.table, report.mapping

    def _get_first_column(self, role: str, field: str = "") -> list[str]:
        """Return the texts of the first column with `role` and `field`, or empty texts."""
        for index, column in enumerate(self._mapping.columns):
            if column.role == role and field in ("", column.field):
                return self._table.columns[index].texts
        return [""] * len(self._table.row_numbers)

    def _is_anonymous(self, name: str) -> bool:
        """Return whether `name` is a placeholder, unless the `experts` keyword says otherwise."""
        if name and name in (self._batch.options.experts or ()):
            return self._batch.options.consume_keyword("experts", name) == "anonymous"
        return is_placeholder_name(name)

    def _list_names(self) -> list[str]:
        """Return each row's full name, or "" for a placeholder that a form's export can replace."""
        table, mapping = self._table, self._mapping
        # A form can have an empty built-in Name column as well as a name question.
        indices = sorted(
            mapping.find_columns("expert", "expert"),
            key=lambda index: get_alias_rank(table.headings[index]),
        )
        can_replace = self._mapping.is_form or mapping.find_columns("expert", "id", "email")
        columns = []
        for index in [*indices, *mapping.find_columns("expert", "name_part")]:
            column = table.columns[index]
            blanks = set(filter(self._is_anonymous, column.distinct_texts)) if can_replace else ()
            columns.append(["" if text in blanks else text for text in column.texts])
        if len(columns) < 2:
            return columns[0] if columns else [""] * len(table.row_numbers)
        names = []
        for texts in zip(*columns, strict=True):
            name = next(filter(None, texts[: len(indices)]), "")
            for part in texts[len(indices) :]:
                name = name if name.endswith(f" {part}") else f"{name} {part}".strip()
            names.append(name)
        return names

    def _separate_namesakes(self, names: list[str], emails: list[str]) -> None:
        """Ask whether a name with several e-mail addresses, or a repeated "NA", is one person."""
        options, addresses = self._batch.options, dict[str, set[str]]()
        for name, email in zip(names, emails, strict=True):
            if name and email:
                addresses.setdefault(name, set()).add(email.casefold())
        queries = {
            name: (
                "has several e-mail addresses",
                'Map the e-mail column to "expert" or to "ignore" (--column).',
            )
            for name, texts in addresses.items()
            if len(texts) > 1
        }
        rounds = self._get_first_column("round")
        if (
            self._mapping.is_form
            and "NA" not in (options.experts or {})
            and Counter(zip(names, rounds, strict=True)).get(("NA", rounds[0] if rounds else ""), 0)
            > 1
        ):
            hint = (
                f"Say {format_keyword('experts', {'NA': 'anonymous'})} if not, or else map it to "
                f"an id."
            )
            queries["NA"] = "is in several rows", hint
        for name, (reason, hint) in queries.items():
            message = f"{name} {reason}. Are they one person?"
            selected = options.prompt_selection(
                "namesakes", (name,), message, _NAMESAKE_OPTIONS, "required"
            )
            if not selected:
                raise InputError(f"{self._table.name}: {message}", hint)
            for index, email in enumerate(emails):
                if selected == "apart" and names[index] == name:
                    names[index] = "" if name == "NA" else f"{name} ({email.casefold()})"

    def _register_numbered_respondent(
        self, number: str, time: AmbiguousTimestamp | None, is_per_file: bool
    ) -> str:
        """Return an id for respondent `number` that no other form's respondent in the batch has."""
        seen = self._batch.numbered_respondents.setdefault(number, set())
        is_seen = any(file == self._file_name or (time and time == other) for file, other in seen)
        if seen and not is_seen and (time or is_per_file):
            return f"{number} ({PurePath(self._file_name).stem})"
        seen.add((self._file_name, time))
        return number

    def _resolve_blank_names(self, names: list[str], are_dated: bool) -> str:
        """Return whose the rows without a name are: "anonymous", "above", an id, or ""."""
        table, mapping, options = self._table, self._mapping, self._batch.options
        if options.expert:
            return options.consume_keyword("expert") or ""
        unknown = mapping.find_unassigned_text_columns(table)
        is_row_per_person = (
            self._mapping.is_form and len(names) > 1 and not mapping.find_columns("round")
        )
        if mapping.find_columns("expert"):
            if self._mapping.is_form and (
                are_dated
                or not any(names)
                or (is_row_per_person and not (unknown or mapping.find_columns("time")))
            ):
                return "anonymous"
            message = f"Whose are the rows without a name in {table.name}?"
            choices = {
                key: label
                for key, label in _BLANK_NAME_OPTIONS.items()
                if self._mapping.is_form or key != "anonymous"
            }
            return options.prompt_selection(
                "respondent",
                (table.key, ""),
                message,
                choices,
                override=options.consume_keyword("experts", ""),
            )
        if unknown and (is_row_per_person or len(table.columns[unknown[0]].distinct_texts) > 1):
            if not options.get_selection("author", (table.name,)):
                key = table.get_column_key(unknown[0])
                raise MappingError(
                    f"{table.name}: no column names the expert. Does "
                    f"{'one of ' * (len(unknown) > 1)}{table.format_column_keys(unknown)}?",
                    f'Say {format_keyword("columns", {key: "expert"})}, or map it to "question" or '
                    f'"ignore".',
                    unknown,
                )
        elif is_row_per_person:
            return "anonymous"
        return matching.resolve_table_author(
            self._batch.target, table.name, PurePath(self._file_name).stem, options
        )

    def list_expert_ids(
        self, answered_rows: Iterable[int], times: Sequence[AmbiguousTimestamp | None]
    ) -> list[str]:
        """Return each row's expert id, or "" if it has none. `answered_rows` need one."""
        names = self._list_names()
        first_texts = self._table.columns[0].texts
        if self._mapping.columns[0].role in ("time", "metadata", "unassigned"):
            summaries = find_summary_row_labels(self._table.columns[0].distinct_texts)
            names = [
                name or text * (text in summaries)
                for name, text in zip(names, first_texts, strict=True)
            ]
        emails, response_ids = (
            [
                "" if _PLACEHOLDER.fullmatch(text) else text
                for text in self._get_first_column("expert", field)
            ]
            for field in ("email", "id")
        )
        self._separate_namesakes(names, emails)
        if self._batch.options.expert and set(names) <= {self._batch.options.expert, ""}:
            self._batch.options.consume_keyword("expert")
        # REDCap gives a record's name in its first row only.
        names_by_id = {
            key: name for key, name in zip(response_ids, names, strict=True) if key and name
        }
        has_author = self._batch.options.expert and not any(names)
        for index, response_id in enumerate(response_ids):
            if not names[index] and not has_author:
                names[index] = names_by_id.get(response_id) or emails[index] or response_id
                if names[index] == response_id and response_id.isdigit():
                    names[index] = self._register_numbered_respondent(
                        response_id, times[index], self._table.survey.numbers_each_export
                    )
        if unnamed := [index for index in answered_rows if not names[index]]:
            author = self._resolve_blank_names(names, all(times[index] for index in unnamed))
            for number, index in enumerate(unnamed, 1):
                if author == "anonymous":
                    names[index] = self._register_numbered_respondent(
                        f"Respondent {number}", times[index], True
                    )
                else:
                    names[index] = (
                        (names[index - 1] if index else "") if author == "above" else author
                    )
        return names


def is_placeholder_name(name: str) -> bool:
    """Return whether `name`, such as "Anonymous" or "-", could stand for several people."""
    return name not in _DITTO_VALUES and bool(_PLACEHOLDER.fullmatch(name))


def validate_expert_name(name: str, has_status: bool) -> None:
    """Raise `InputError` for a row with an answer whose `name` is empty or a ditto mark."""
    if not name:
        raise InputError(
            "It has an answer, but not the id of an expert.",
            f"If it is the one in the row above, say {format_keyword('experts', {'': 'above'})}. "
            f'In a form, "anonymous" makes it another respondent.',
        )
    if name.lower() in _DITTO_VALUES and not has_status:
        raise InputError("It has a ditto mark for the expert. Write the name in every row.")
