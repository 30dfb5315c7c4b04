"""The layout of a group's questions as one table, in an interview or a questionnaire."""

from collections.abc import Collection, Iterator

from elicit_widgets.study.groups import QuestionGroup, StudyStructure
from elicit_widgets.ui.blocks import GroupTableLayout, GroupTableRow


def _iter_group_table_rows(
    structure: StudyStructure, group: QuestionGroup, visible_ids: Collection[str]
) -> Iterator[GroupTableRow]:
    """Yield a row per visible question. In a grid, the grid's row name becomes a heading."""
    labels, cells = (
        structure.build_member_labels(group),
        dict(zip(group.questions, group.cells, strict=False)),
    )
    for question_id in filter(visible_ids.__contains__, group.questions):
        row, column = cells.get(question_id, ("", ""))
        wording = structure.questions[question_id].wording
        yield GroupTableRow(
            question_id, row if column else "", column or labels[question_id], wording
        )


def build_group_table_layout(
    structure: StudyStructure, group: QuestionGroup, visible_ids: Collection[str]
) -> GroupTableLayout:
    """Build the table layout of `group`. The total is omitted unless every share is visible."""
    rows = list(_iter_group_table_rows(structure, group, visible_ids))
    total = group.total if len(rows) == len(group.questions) else None
    return GroupTableLayout(
        group.id, structure.append_parent_condition(group, group.heading), rows, total
    )
