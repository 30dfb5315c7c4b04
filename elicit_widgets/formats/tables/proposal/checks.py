"""Checks that a mapping is complete, and otherwise says which choices would complete it."""

from collections import Counter

from elicit_widgets.formats.import_choices import format_keyword
from elicit_widgets.formats.tables.columns import FieldKey
from elicit_widgets.formats.tables.mapping import LIMIT_FIELDS, MappingError, TableMapping
from elicit_widgets.formats.tables.proposal.measures import list_numbers, propose_probability_field
from elicit_widgets.formats.tables.table import Table
from elicit_widgets.formatting import format_list, format_ordinal
from elicit_widgets.study.kinds.four_step import STEPS


class UnrecognizedTableError(MappingError):
    """Raised for a table in which no answers or questions are recognized."""


def _build_unrecognized_error(table: Table, mapping: TableMapping) -> UnrecognizedTableError:
    """Return the error for a table with no value column, with the most plausible keywords."""
    indices = [index for index, column in enumerate(table.columns) if not column.is_derived]
    numeric = mapping.find_unassigned_numeric_columns(table)
    missing_roles = [role for role in ("expert", "question") if not mapping.find_columns(role)]
    roles = dict(zip(mapping.find_unassigned_text_columns(table), missing_roles, strict=False))
    numbers = [list_numbers([table.columns[index]])[:1] for index in numeric]
    if len(numeric) == 3 and numbers == sorted(numbers) and not mapping.find_columns("level"):
        roles |= dict(zip(numeric, ("p5", "p50", "p95"), strict=True))
    keywords = {table.get_column_key(index): roles[index] for index in sorted(roles)}
    hint = 'Give each its role in columns=, such as "expert", "question", "p5", "<1" or "ignore".'
    if "p5" in keywords.values():
        hint = f"If they are these percentiles, say {format_keyword('columns', keywords)}."
    if propose_probability_field([table.columns[index] for index in numeric]):
        heading_type = "experts" if missing_roles == ["expert"] else "questions"
        hint += (
            " If each number is the probability of an event, say "
            f"{format_keyword('headings', heading_type)}, or 'bins' if they are one answer's bins."
        )
    return UnrecognizedTableError(
        f"{table.name}: it is not clear which columns hold the answers, or what their numbers "
        f"are. It has {table.format_column_keys(indices)}.",
        hint,
        numeric,
    )


def _validate_answer_fields(table: Table, name: str, fields: dict[int, FieldKey]) -> None:
    """Raise `MappingError` if the value columns for `name` give only part of an answer."""
    levels = sorted(field for field in fields.values() if isinstance(field, float))
    subject = f"{table.name}, question {name!r}," if name else table.name
    if levels and not (len(levels) > 2 and levels[0] < 0.5 < levels[-1]):
        lacks_median = len(levels) == 2 and levels[0] < 0.5 < levels[1]
        raise MappingError(
            f"{subject} has the {format_list(map(format_ordinal, levels))} "
            f"{'percentiles' if levels[1:] else 'percentile'}, and "
            + (
                "lacks only the median (p50)."
                if lacks_median
                else "needs three or more, on both sides of the 50th."
            ),
            'Map the others with columns=, or leave these out with "ignore" (--column).',
            fields,
        )
    if (missing := [step for step in STEPS if step not in fields.values()]) and len(missing) < 4:
        raise MappingError(
            f"{subject} has part of a four-step answer, and lacks {format_list(missing)}.",
            "Map the others with columns= (--column).",
            fields,
        )


def _validate_probability_scale(table: Table, mapping: TableMapping) -> None:
    """Raise `MappingError` if many probabilities exceed 1, since 0.5 may then mean 0.5%."""
    indices = mapping.find_columns("value", "probability")
    numbers = list_numbers(table.columns[index] for index in indices)
    if 5 * len(large := [number for number in numbers if 1 < number <= 100]) > max(4, len(numbers)):
        roles = {table.get_column_key(index): "percent" for index in indices}
        raise MappingError(
            f"{table.name}: a probability is 0 to 1, not {large[0]:g}. Are the numbers in "
            f"{table.format_column_keys(indices)} in percent?",
            f"If so, say {format_keyword('columns', roles)}.",
            indices,
        )


def _validate_question_source(table: Table, mapping: TableMapping) -> None:
    """Raise `MappingError` if the file would name the question although a column could."""
    if table.title or mapping.find_columns("question") or mapping.has_questions_in_headings:
        return
    indices = mapping.find_unassigned_text_columns(table)
    indices = [index for index in indices if len(table.columns[index].distinct_texts) > 1]
    if indices and (mapping.find_columns("expert") or mapping.headings == "experts"):
        roles = {table.get_column_key(index): "question" for index in indices}
        raise MappingError(
            f"{table.name}: no column names the question. Is it named in "
            f"{table.format_column_keys(indices)}?",
            f'Say {format_keyword("columns", roles)}, with "ignore" for any that is no part of it.',
            indices,
        )


def validate_mapping(table: Table, mapping: TableMapping) -> None:
    """Raise `MappingError` unless `mapping` reads `table` as answers or as a list of questions."""
    values = [
        index
        for index in mapping.find_columns("value")
        if mapping.columns[index].field not in LIMIT_FIELDS
    ]
    if not values:
        is_question_list = (
            mapping.find_columns("question")
            and not (mapping.find_columns("expert") or mapping.find_columns("level"))
            and (
                mapping.find_columns("attribute")
                or len(table.columns) == 1
                or not mapping.find_columns("unassigned")
            )
            and len(mapping.find_unassigned_numeric_columns(table)) < 2
        )
        if not is_question_list:
            raise _build_unrecognized_error(table, mapping)
        return
    parts = {
        index: (column.name, column.field, column.label)
        for index, column in enumerate(mapping.columns)
        if column.role in ("value", "round", "attribute")
    }
    counts = Counter(parts.values())
    if repeated := [index for index, part in parts.items() if counts[part] > 1]:
        raise MappingError(
            f"{table.name} has columns that mean the same: {table.format_column_keys(repeated)}.",
            f"Leave one out, as in "
            f"{format_keyword('columns', {table.get_column_key(repeated[-1]): 'ignore'})}.",
            repeated,
        )
    fields_by_name: dict[str, dict[int, FieldKey]] = {}
    for index in values:
        fields_by_name.setdefault(mapping.columns[index].name, {})[index] = mapping.columns[
            index
        ].field
    for name, fields in fields_by_name.items():
        _validate_answer_fields(table, name, fields)
    unlabelled = [
        index
        for index in mapping.find_columns("value", "value", "chips")
        if not mapping.columns[index].label
    ]
    if unlabelled and not mapping.find_columns("level"):
        raise MappingError(
            f"{table.name}: no column says which percentile or bin each number in "
            f"{table.format_column_keys(unlabelled)} is for.",
            'Map one to "level" with columns= (--column).',
            mapping.find_columns("unassigned"),
        )
    if not mapping.headings:
        raise MappingError(
            f"{table.name}: are {format_list(map(repr, fields_by_name))} experts or questions?",
            f"Say {format_keyword('headings', 'experts')} or "
            f"{format_keyword('headings', 'questions')}.",
        )
    _validate_probability_scale(table, mapping)
    _validate_question_source(table, mapping)
