"""The proposal's steps for the question, expert or round that each heading names."""

import re
from collections import Counter
from itertools import takewhile

from msgspec.structs import replace

from elicit_widgets.formats.tables.headers import parse_heading
from elicit_widgets.formats.tables.levels import map_labels_to_fields
from elicit_widgets.formats.tables.mapping import (
    LABELLED_FIELDS,
    LIMIT_FIELDS,
    PROBABILITY_FIELDS,
    ColumnRole,
    Role,
)
from elicit_widgets.formats.tables.proposal.draft import MappingDraft
from elicit_widgets.formats.tables.proposal.measures import list_numbers
from elicit_widgets.formats.tables.table import ROUND_TITLE

_RATIONALE = re.compile(r"(?<![a-z])(why|expla|reason|rationale|justif|comment)", re.I)


def _find_shared_words(headings: list[str]) -> str:
    """Return the words that all of the different `headings` begin with, or else end with."""

    def list_shared_tokens(step: int) -> list[str]:
        tokens = zip(*(re.split(r"([\W_])", heading)[::step] for heading in headings), strict=False)
        return [texts[0] for texts in takewhile(lambda texts: len(set(texts)) == 1, tokens)][::step]

    words = "".join(list_shared_tokens(1) or list_shared_tokens(-1)).strip(" _-–:,([")
    is_name = re.search(r"[^\W\d_]", words) and parse_heading(words).role == "unassigned"
    return words if is_name and len(set(headings)) > 1 else ""


def _group_unnamed_value_columns(draft: MappingDraft) -> dict[tuple[object, int], list[int]]:
    """Return the unnamed value columns that form each answer, by their type and their occurrence.

    The nth column of each level belongs to the nth answer, whether the columns are sorted by
    question or by level.
    """
    occurrences, groups = Counter[tuple[object, str]](), dict[tuple[object, int], list[int]]()
    for index in draft.find("value"):
        if not (column := draft.columns[index]).name and column.field not in LIMIT_FIELDS:
            occurrences[column.field, column.label] += 1
            is_whole_answer = column.field in LABELLED_FIELDS and not column.label
            answer_type = (
                column.field if is_whole_answer else (type(column.field), bool(column.label))
            )
            groups.setdefault((answer_type, occurrences[column.field, column.label]), []).append(
                index
            )
    return groups


def name_value_columns(draft: MappingDraft) -> None:
    """Name the unnamed value columns, if a row has several answers or no question."""
    if draft.find("question") and len(indices := draft.find("value")) == 1:
        column = draft.columns[indices[0]]
        if column.field in PROBABILITY_FIELDS and column.name.lower() in ("yes", "true"):
            draft.columns[indices[0]] = replace(column, name="")
    groups, table = _group_unnamed_value_columns(draft), draft.table
    has_repeats = any(occurrence > 1 for _, occurrence in groups)
    needs_name = has_repeats or bool(draft.value_names)
    are_headings_names = draft.heading_type in ("questions", "experts", "rounds")
    if draft.find("question") and not (needs_name or are_headings_names):
        return
    for (answer_type, _), indices in groups.items():
        headings = [draft.headings[index] for index in indices]
        name = (
            table.get_column_key(indices[0])
            if answer_type in LABELLED_FIELDS
            else _find_shared_words(headings)
        )
        if not needs_name and all(parse_heading(text).role != "unassigned" for text in headings):
            continue
        if needs_name and not name:
            first, last = (
                table.columns[index].position.split()[-1] for index in (indices[0], indices[-1])
            )
            name = f"columns {first} to {last}"
        for index in indices:
            draft.columns[index] = replace(draft.columns[index], name=name)


def assign_and_name_rationale_columns(draft: MappingDraft) -> None:
    """Give each rationale in a row of several answers the name of the values beside it."""
    if not (names := draft.value_names):
        return
    value_indices = draft.find("value")
    indices = [
        index
        for index, column in enumerate(draft.columns)
        if column.role == "rationale"
        or (
            column.role == "unassigned"
            and _RATIONALE.search(draft.headings[index])
            and {index - 1, index + 1} & {*value_indices}
        )
    ]
    # If there is one before each question, they lead their questions and do not follow them.
    do_lead = sum(index + 1 in value_indices for index in indices) == len(names) > 1
    for index in indices:
        if draft.columns[index].name in names:
            continue
        neighbor = (
            index + 1
            if do_lead
            else max((other for other in value_indices if other < index), default=-1)
        )
        name = draft.columns[neighbor].name if neighbor in value_indices else ""
        is_taken = (
            index not in draft.fixed and ColumnRole("rationale", "rationale", name) in draft.columns
        )
        is_closing_comment = index > value_indices[-1] and len(indices) == 1 and len(names) > 1
        if name and not (is_taken or is_closing_comment):
            draft.columns[index] = ColumnRole("rationale", "rationale", name)
        else:  # it is about no one question, unless the user says that it is about all
            role: Role = "rationale" if index in draft.fixed else "unassigned"
            draft.columns[index] = ColumnRole(role, "rationale")


def _is_shelf_layout(draft: MappingDraft) -> bool:
    """Return whether the headings beside a level column are people who judge one quantity."""
    level_column, names = draft.table.columns[draft.find("level")[0]], draft.value_names
    has_limits = LIMIT_FIELDS[0] in map_labels_to_fields(level_column.distinct_texts).values()
    if has_limits or not level_column.heading or draft.are_experts(names):
        return True
    numbers = [list_numbers([draft.table.columns[index]]) for index in draft.find("value")]
    do_overlap = all(numbers) and max(map(min, numbers)) < min(map(max, numbers))
    if is_plausible := len(names) > 1 and do_overlap and all(name[0].isupper() for name in names):
        draft.batch.notes.append(f"{draft.table.name}: its headings are read as experts.")
    return is_plausible


def propose_heading_type(draft: MappingDraft) -> str:
    """Return what the value columns' headings are, or "" if they may be experts or questions."""
    names, has_questions = draft.value_names, bool(draft.find("question"))
    part_type = "bins" if any(column.label for column in draft.columns) else "levels"
    if draft.heading_type == part_type or (
        names and draft.heading_type not in ("", "levels", "bins")
    ):
        draft.batch.options.consume_keyword("headings")
        return draft.heading_type
    if not names:
        return part_type
    if all(map(ROUND_TITLE.fullmatch, names)) and (
        has_questions or names[0].lower().startswith("round")
    ):
        return "rounds"
    if draft.has_expert_names or draft.are_questions(names):
        return "bins" if part_type == "bins" else "questions"
    if draft.find("level"):
        return "experts" if has_questions or _is_shelf_layout(draft) else ""
    if has_questions:
        return "experts" if draft.are_experts(names) else ""
    return "questions"
