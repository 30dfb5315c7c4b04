"""Study operations that record merges and undo them."""

from collections.abc import Mapping
from typing import Literal, overload

from elicit_widgets.study import events
from elicit_widgets.study.operations.protocol import StudyLike
from elicit_widgets.study.state.import_history import ImportedAnswer, ImportedAnswerHistory
from elicit_widgets.study.undo.plan import MergeUndoPlan
from elicit_widgets.study.undo.planner import plan_merge_undo


def record_imported_values(study: StudyLike, values: list[tuple[str, str, ImportedAnswer]]) -> None:
    if values:
        study.journal.append_event(
            events.ValuesImported(ImportedAnswerHistory.encode_values(values))
        )


def record_import_choices(study: StudyLike, choices: Mapping[str, str]) -> None:
    if new := {
        key: choice
        for key, choice in choices.items()
        if study.journal.state.import_choices.get(key) != choice
    }:
        study.journal.append_event(events.ImportChoicesSaved(new))


def record_merge(study: StudyLike, start: int, files: list[str]) -> None:
    """Record that the events from revision `start` onward were one merge of `files`."""
    study.journal.append_event(events.MergeCompleted(start, files))


@overload
def undo_merge(study: StudyLike, *, dry_run: Literal[False] = False) -> list[str]: ...
@overload
def undo_merge(study: StudyLike, *, dry_run: Literal[True]) -> MergeUndoPlan: ...
def undo_merge(study: StudyLike, *, dry_run: bool = False) -> list[str] | MergeUndoPlan:
    """Remove all that the last merge imported. Each further call undoes the previous merge.

    An imported item stays only if later work depends on it, as a later answer does on its question.
    A new id, short title or position does not keep an item.

    Args:
        dry_run: Whether to change nothing, and return what would be removed and what would stay.

    Returns:
        The names of the files that the merge had imported. With `dry_run`, a plan with `files`,
        `removed` (names by heading) and `kept` (the reason for each item that must stay).

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = ew.merge(study, ew.space_debris())
        >>> study.undo_merge(dry_run=True).kept
        {}
        >>> _ = study.undo_merge()
        >>> study.experts
        []
    """
    if dry_run:
        return plan_merge_undo(study.journal.get_current_state())
    with study.journal.transaction() as state:
        plan = plan_merge_undo(state)
        study.journal.append_event(plan.event)
    return plan.files
