"""The proposal's steps for the columns that identify an answer: expert, question, round, time."""

import re
from collections import defaultdict

from msgspec.structs import replace

from elicit_widgets.formats.tables.headers import get_alias_rank
from elicit_widgets.formats.tables.mapping import ANSWER_STATUSES, ColumnRole
from elicit_widgets.formats.tables.proposal.draft import (
    EXPERT,
    METADATA,
    QUESTION,
    UNASSIGNED,
    MappingDraft,
)
from elicit_widgets.formats.tables.table import ROUND_TITLE, SHEET_TITLE, TableColumn

_ROUND, _TEXT = ColumnRole("round", "round"), ColumnRole("attribute", "text")
_QUESTION_ID_HEADINGS = ("questionid", "item", "itemid", "variable", "qid")
_DATE_AND_TIME = re.compile(r"\d+[/.-]\d+[/.-]\d+\D+\d\d?:\d\d")
_NAME_REQUEST = re.compile(
    r"\b(your|expert|participant|respondent|ihr|dein|votre|su|tu|uw)('s)?[ _](full |first and last "
    r")?"
    r"(name|nom|nombre|naam)\b",
    re.I,
)
_REVISION_WORDS = re.compile(
    r"round|r[ou]nd[ea]|phase|stage|wave|version|attempt|revis|time|date|initial|final|first|second|before"
    r"|after|\b(pre|post|old|new)\b",
    re.I,
)


def _has_sentences(draft: MappingDraft, index: int) -> bool:
    return any(" " in text or "?" in text for text in draft.get_distinct_texts(index))


def _separate_wording_from_id(draft: MappingDraft) -> None:
    """Take a column that is headed "question" as the wording, if another column has the id."""
    for index in draft.find_unfixed("question"):
        if draft.get_normalized_heading(index) != "question":
            continue
        fixed_ids = [other for other in draft.find("question") if other in draft.fixed]
        id_indices = fixed_ids or [
            other
            for other in draft.find("question")
            if draft.get_normalized_heading(other) in _QUESTION_ID_HEADINGS
        ]
        is_wording = id_indices and draft.has_one_text_per_key(index, id_indices)
        if is_wording and (not fixed_ids or _has_sentences(draft, index)):
            draft.assign([index], METADATA if draft.find("attribute", "text") else _TEXT)
        elif fixed_ids:
            draft.fixed[index] = QUESTION  # the user's columns add to it


def keep_one_column_per_field(draft: MappingDraft) -> None:
    """Of several columns with one field, keep the user's, or else the one with the best heading.

    All columns of names are kept, since a form can fill in a different one in each row.
    """
    _separate_wording_from_id(draft)
    groups: dict[ColumnRole, list[int]] = defaultdict(list)
    for index, column in enumerate(draft.columns):
        if column.role in ("expert", "question", "round", "time", "attribute"):
            groups[replace(column, heading="")].append(index)
    for column, indices in groups.items():
        indices.sort(
            key=lambda index: (index not in draft.fixed, get_alias_rank(draft.headings[index]))
        )
        if column.role != "expert" or indices[0] in draft.fixed:
            draft.assign(indices[1:], METADATA if column.role in ("time", "expert") else UNASSIGNED)


def _has_times_of_day(column: TableColumn) -> bool:
    texts = column.distinct_texts[:100]
    return bool(texts) and all(map(_DATE_AND_TIME.match, texts))


def _is_repetitive(column: TableColumn) -> bool:
    return 2 * len(column.distinct_texts) <= len(column.texts)


def confirm_status_time_and_round_columns(draft: MappingDraft) -> None:
    """Check the cells under headings such as "status" and "date", which have several meanings."""
    survey = draft.table.survey
    known_status = re.compile(
        "|".join([*ANSWER_STATUSES, "quantile", survey.rejected_statuses]), re.I
    )
    for index in draft.find("status", "status") if not survey.has_label_rows else ():
        if not any(map(known_status.fullmatch, draft.get_distinct_texts(index))):
            draft.assign([index], UNASSIGNED)
    for index in draft.find("time"):
        column = draft.table.columns[index]
        is_vague = column.heading.lower() in ("date", "time")
        if (
            is_vague
            and not _has_times_of_day(column)
            and (column.is_numeric or _is_repetitive(column))
        ):
            draft.assign([index], ColumnRole("time", "date"))  # it may be what is forecast
    for index in reversed(draft.find("unassigned")):
        if _has_times_of_day(column := draft.table.columns[index]) and not _is_repetitive(column):
            draft.assign(
                [index], METADATA if draft.find("time") else ColumnRole("time", "timestamp")
            )
    for index in draft.find("metadata") if not draft.find("round") else ():
        if (texts := draft.get_distinct_texts(index)) and all(map(ROUND_TITLE.fullmatch, texts)):
            draft.assign([index], _ROUND)


def _list_row_numberings(row_count: int) -> list[list[str]]:
    return [list(map(str, range(start, start + row_count))) for start in (0, 1)]


def assign_key_columns_by_cells(draft: MappingDraft) -> None:
    """Identify an expert or question column with an unknown heading by its cells."""
    state = draft.batch.target
    for index in draft.find("unassigned"):
        column = draft.table.columns[index]
        if column.is_derived or not (texts := column.distinct_texts):
            continue
        # R leaves the heading of its row names empty.
        has_row_names = (
            not column.heading and (index == 0 or all(column.texts)) and draft.find("value")
        )
        lacks_questions = not (draft.find("question") or draft.value_names)
        has_known_experts = state and not column.is_numeric and set(texts) <= set(state.experts)
        if not column.heading and column.texts in _list_row_numberings(len(column.texts)):
            draft.assign([index], METADATA)  # as pandas and R write their index
        elif _NAME_REQUEST.search(column.heading) and not draft.fixed.keys() & draft.find("expert"):
            draft.assign([index], EXPERT)
        elif all("@" in text for text in texts) and not draft.find("expert", "email"):
            draft.assign([index], ColumnRole("expert", "email"))
        elif lacks_questions and all(column.texts) and draft.are_questions(texts[:100]):
            draft.assign([index], QUESTION)
        elif not (draft.has_expert_names or column.is_numeric) and (
            has_row_names or has_known_experts
        ):
            draft.assign([index], EXPERT)


def confirm_question_columns(draft: MappingDraft) -> None:
    """Add a forecast hub's task columns to the question's id, and drop a form's look-alikes."""
    table, names = draft.table, draft.value_names
    if draft.mapping.has_questions_in_headings:
        for index in draft.find("question"):
            if not all(table.columns[index].texts):  # such as "Questions?"
                draft.assign([index], UNASSIGNED)
        is_ambiguous = len(names) > 1 and not draft.find("question")
        for index in draft.find("attribute"):
            if (name := draft.columns[index].name) not in names and (name or is_ambiguous):
                draft.assign([index], UNASSIGNED)
    for index in draft.find("unassigned"):
        is_task = draft.get_normalized_heading(index) in table.survey.task_columns
        if is_task and len(draft.get_distinct_texts(index)) > 1:
            draft.assign([index], ColumnRole("question", "task"))


def confirm_expert_columns(draft: MappingDraft) -> None:
    """Drop the columns that are not needed to identify an expert."""
    if draft.heading_type == "experts":
        draft.assign(draft.find("expert"), UNASSIGNED)
    for index in draft.find("expert", "id") if draft.find("question") else ():
        if draft.get_normalized_heading(index) == "id":  # it numbers the rows
            draft.assign([index], METADATA)
    if any("name" not in draft.headings[index].lower() for index in draft.find("expert", "expert")):
        draft.assign(draft.find("expert", "name_part"), METADATA)  # an id needs no surname


def assign_title_columns(draft: MappingDraft) -> None:
    """Let the sheet's or a section's title stand in for a missing column."""
    for index, column in enumerate(draft.table.columns):
        if not column.is_derived:
            continue
        has_experts = (
            draft.find("expert") or draft.has_expert_names or draft.heading_type == "experts"
        )
        has_questions = draft.find("question") or draft.mapping.has_questions_in_headings
        is_title = column.position == SHEET_TITLE or draft.table.block_title_rows
        if all(map(ROUND_TITLE.fullmatch, column.distinct_texts)):
            draft.assign([index], METADATA if draft.find("round") else _ROUND)
        elif is_title and not (has_experts and has_questions):
            draft.assign([index], QUESTION if has_experts else EXPERT)


def assign_second_question_column(draft: MappingDraft) -> None:
    """Join the only column that tells an expert's undated rows for one question apart.

    The experts must share its texts, and those must not suggest a revision.
    """
    columns, expert_indices = draft.table.columns, draft.find("expert")
    candidates = [
        index
        for index in draft.find("unassigned")
        if not columns[index].is_derived and all(columns[index].texts)
    ]
    if not (candidates and expert_indices and draft.find("question")) or draft.find("time"):
        return
    keys = [*expert_indices, *draft.find("question"), *draft.find("round"), *draft.find("level")]
    key_count = draft.count_distinct_rows(keys)
    candidates = [
        index for index in candidates if draft.count_distinct_rows([*keys, index]) > key_count
    ]
    if len(candidates) != 1 or (column := columns[candidates[0]]).is_numeric:
        return
    pair_count = draft.count_distinct_rows([*expert_indices, *candidates])
    words = " ".join([column.heading, *column.distinct_texts])
    if pair_count >= 2 * len(column.distinct_texts) and not _REVISION_WORDS.search(words):
        draft.assign(candidates, QUESTION)
        draft.batch.notes.append(
            f"{draft.table.name}: {column.heading!r} is read as part of each question's id."
        )


def assign_question_list_ids(draft: MappingDraft) -> None:
    """In a table with no values, take an id or a name as the question's, and not an expert's."""
    ids, experts = draft.find_unfixed("expert", "id"), draft.find_unfixed("expert", "expert")
    names = [index for index in experts if draft.get_normalized_heading(index) == "name"]
    questions = draft.find("question")
    if len(draft.find("expert")) > len(ids + names) or not (questions or draft.find("attribute")):
        return
    has_own_id = any(
        index in draft.fixed or draft.get_normalized_heading(index) != "question"
        for index in questions
    )
    lacks_id = not questions or _has_sentences(draft, questions[0])
    if not has_own_id and (id_indices := ids or names * lacks_id):
        draft.assign(questions, UNASSIGNED if draft.find("attribute", "text") else _TEXT)
        draft.assign(id_indices[:1], QUESTION)
    for index in draft.find("expert"):
        is_title = index in names and not draft.find("attribute", "short_title")
        draft.assign([index], ColumnRole("attribute", "short_title") if is_title else UNASSIGNED)
