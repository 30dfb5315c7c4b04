"""The proposal's steps for the level and value columns that their headings do not identify."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from elicit_widgets.formats.tables.bins import has_two_edges, split_bin_label
from elicit_widgets.formats.tables.headers import are_symmetric, parse_bin_heading
from elicit_widgets.formats.tables.levels import (
    are_bin_labels,
    are_level_labels,
    map_labels_to_fields,
)
from elicit_widgets.formats.tables.mapping import LABELLED_FIELDS, ColumnRole
from elicit_widgets.formats.tables.proposal.draft import UNASSIGNED, MappingDraft
from elicit_widgets.formats.tables.proposal.measures import (
    list_numbers,
    propose_bin_field,
    propose_probability_field,
)
from elicit_widgets.number_parsing import is_missing_value, parse_number_candidates

_STATISTIC = re.compile(
    r"\b(lo|hi|mi[dn]|max|up|best|most|cent|me[ad]|est|val|prob|yes|no\b)|\d", re.I
)
_PERIOD = re.compile(r"\d{4}\D+\d+")


def _are_percentile_thresholds(labels: Sequence[str]) -> bool:
    """Return whether `labels` such as "below 5%" could also be a set of percentile levels."""
    edges = ["".join(split_bin_label(label) or ()) for label in labels]
    levels = [min(parse_number_candidates(edge).values(), default=0) / 100 for edge in edges]
    return not any(map(has_two_edges, labels)) and len(levels) > 2 and are_symmetric(levels)


def assign_bin_headings(draft: MappingDraft) -> None:
    """Assign the columns whose headings are bins or thresholds, such as "Wages: 1 to 2"."""
    blocks: dict[str, dict[int, str]] = {}
    for index in sorted([*draft.find("unassigned"), *draft.find("value", *LABELLED_FIELDS)]):
        column = draft.columns[index]
        if parsed := column if column.label else parse_bin_heading(draft.headings[index]):
            blocks.setdefault(parsed.name, {})[index] = parsed.label
    for name, block in blocks.items():
        labels = list(dict.fromkeys(block.values()))
        is_certain = draft.heading_type == "bins" or not draft.fixed.keys().isdisjoint(block)
        if len(labels) < 2 or (not is_certain and _are_percentile_thresholds(labels)):
            continue
        columns = [draft.table.columns[index] for index in block]
        row_count = sum(map(any, zip(*(column.texts for column in columns), strict=True)))
        answer_count = row_count * len(columns) / len(labels)
        chosen_fields = (draft.columns[index].field for index in block)
        field = next((field for field in chosen_fields if field not in ("", "value")), "")
        if field := field or propose_bin_field(columns, labels, answer_count, is_certain):
            for index, label in block.items():
                draft.columns[index] = ColumnRole("value", field, name, label)


def confirm_or_find_level_column(draft: MappingDraft) -> None:
    """Keep the level columns that some value needs, or find one with an unknown heading."""
    values = [draft.columns[index] for index in draft.find("value")]
    fields = {column.field for column in values if not column.label}
    needs_level = not values or not fields.isdisjoint(LABELLED_FIELDS)
    for index in draft.find("level"):
        field, texts = draft.columns[index].field, draft.get_distinct_texts(index)
        is_usable = field != "level" or (
            fields <= set(LABELLED_FIELDS)
            and (map_labels_to_fields(texts) or are_bin_labels(texts))
        )
        if (
            field == "outcome"
            and not draft.find("attribute", "truth")
            and texts
            and draft.has_one_text_per_key(index, draft.find("question"))
        ):
            draft.assign([index], ColumnRole("attribute", "truth"))  # it says what happened
        elif not (needs_level and is_usable):
            draft.assign([index], UNASSIGNED)
    for index in draft.find("unassigned") if needs_level else ():
        texts = draft.get_distinct_texts(index)
        has_bins = are_bin_labels(texts) and not all(map(_PERIOD.fullmatch, texts))
        if not draft.find("level") and (
            has_bins or (fields <= {"value"} and are_level_labels(texts))
        ):
            draft.assign([index], ColumnRole("level", "level"))
    for index in draft.find("value", "value") if not draft.find("level") else ():
        if not draft.columns[index].label:
            draft.assign([index], UNASSIGNED)


def _is_constant_across_levels(draft: MappingDraft, index: int) -> bool:
    """Return whether column `index` repeats one number for each percentile, as a year would."""
    columns, level_index = draft.table.columns, draft.find("level")[0]
    fields = map_labels_to_fields(draft.get_distinct_texts(level_index))
    key_indices = [index, *draft.find("expert"), *draft.find("question")]
    levels_by_key: dict[tuple[str, ...], set[str]] = {}
    for level, *key in zip(
        *(columns[other].texts for other in (level_index, *key_indices)), strict=True
    ):
        if level in fields and not is_missing_value(key[0]):
            levels_by_key.setdefault(tuple(key), set()).add(level)
    is_percentile_table = len(fields) > 2 and not are_bin_labels(
        draft.get_distinct_texts(level_index)
    )
    return is_percentile_table and all(len(levels) > 2 for levels in levels_by_key.values())


def assign_values_beside_level_column(draft: MappingDraft) -> None:
    """Take each numeric column as values, unless a heading or the user has said which has them."""
    table = draft.table
    if all(index not in draft.fixed and draft.columns[index].name for index in draft.find("value")):
        indices = [
            index
            for index in draft.mapping.find_unassigned_numeric_columns(table)
            if draft.get_normalized_heading(index) not in table.survey.task_columns
            and not _is_constant_across_levels(draft, index)
        ]
        is_only_value = len(indices) == 1 and draft.find("question")
        for index in indices:
            is_name = not is_only_value or draft.are_experts([draft.headings[index]])
            draft.columns[index] = ColumnRole("value", "value", draft.headings[index] * is_name)
    level_index, indices = draft.find("level")[0], draft.find("value", "value")
    labels, columns = (
        draft.get_distinct_texts(level_index),
        [table.columns[index] for index in indices],
    )
    if (
        draft.columns[level_index].field == "level"
        and not are_bin_labels(labels)
        and map_labels_to_fields(labels)
    ):
        return
    answer_count = sum(text != "" for column in columns for text in column.texts) / (
        len(labels) or 1
    )
    field = (
        propose_bin_field(columns, labels, answer_count, is_certain=True)
        if are_bin_labels(labels)
        else propose_probability_field(columns)
    )
    for index in indices:
        draft.columns[index] = replace(draft.columns[index], field=field or "probability")


def _is_event_column(draft: MappingDraft, index: int) -> bool:
    """Return whether column `index` must hold probabilities of the event in its heading."""
    heading = draft.headings[index]
    # "How many years of experience?" is no event, but a question with only fractions under it is.
    numbers = list_numbers([draft.table.columns[index]])
    has_fractions = max(numbers, default=0) <= 1 and not set(numbers) <= {0, 1}
    is_fraction_question = heading.endswith("?") and has_fractions and not draft.find("value")
    return is_fraction_question or draft.is_event(heading)


def _could_all_be_people(draft: MappingDraft, headings: list[str]) -> bool:
    """Return whether `headings` are experts' ids, or are capitalized and name no statistic."""
    return draft.are_experts(headings) or all(
        heading[0].isupper() and not _STATISTIC.search(heading) for heading in headings
    )


def assign_event_columns(draft: MappingDraft) -> None:
    """Assign the numeric columns that are probabilities, under an event's or an expert's name."""
    for index in draft.find("value", "percent") if not draft.heading_type else ():
        column = draft.columns[index]
        if column.name and not column.label and not draft.is_event(column.name):
            draft.assign([index], UNASSIGNED)  # "share_percent" may be a quantity
    indices = draft.mapping.find_unassigned_numeric_columns(draft.table)
    question_texts = [
        text for index in draft.find("question") for text in draft.get_distinct_texts(index)[:100]
    ]
    has_column_per_expert = (
        question_texts
        and not draft.has_expert_names
        and (
            any(
                draft.get_normalized_heading(index) in ("event", "statement")
                for index in draft.find("question")
            )
            or all(text.endswith("?") or draft.is_event(text) for text in question_texts)
        )
        and _could_all_be_people(draft, [draft.headings[index] for index in indices])
    )
    if has_column_per_expert and indices and not draft.find("value"):
        draft.heading_type = draft.heading_type or "experts"
    is_told = draft.heading_type not in ("", "levels")
    if draft.find("value") or not is_told:
        indices = [
            index for index in indices if not question_texts and _is_event_column(draft, index)
        ]
    if field := propose_probability_field([draft.table.columns[index] for index in indices]):
        for index in indices:
            heading = draft.headings[index]
            name, label = ("", heading) if draft.heading_type == "bins" else (heading, "")
            draft.columns[index] = ColumnRole("value", field, name, label)
