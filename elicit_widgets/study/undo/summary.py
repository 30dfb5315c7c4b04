"""Names what the undo of a merge removes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from msgspec.structs import asdict

from elicit_widgets.study import events
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.study.undo.imported_items import ImportedItem, ItemKind

_ITEM_HEADINGS: dict[ItemKind, str] = {
    "question": "Questions",
    "true value": "True values",
    "expert": "Experts",
    "group": "Groups",
    "derived quantity": "Derived quantities",
    "section": "Sections",
    "image": "Images",
    "round": "Rounds",
    "levels": "Percentile levels",
}
_EXPERT_EVENT_HEADINGS: dict[type[events.StudyEvent], str] = {
    events.ConsentRecorded: "Consents",
    events.ExpertTagged: "Tags",
    events.TruthsRevealed: "Locks",
    events.FeedbackViewed: "Locks",
}
_SETTING_LABELS = {
    "order": "question order",
    "feedback": "feedback timing",
    "consent": "consent text",
    "settings": "analysis settings",
}


def list_setting_labels(event: events.StudyConfigured) -> list[str]:
    """Return the on-screen name of each setting that `event` changes."""
    return [
        _SETTING_LABELS.get(name, name)
        for name, value in asdict(event).items()
        if value is not None
    ]


def summarize_removals(
    state: StudyState, items: Iterable[ImportedItem], voided: Mapping[int, events.StudyEvent]
) -> dict[str, list[str]]:
    """Return the current names of what an undo removes from `state`, by heading.

    Args:
        items: The imported items that still exist, whether they are kept or not.
        voided: The events of the merge that the undo voids, by revision.
    """
    names: dict[str, list[str]] = defaultdict(list)
    for item in items:
        if not item.keep_reason and item.kind != "withdrawal":  # those are named by expert below
            names[_ITEM_HEADINGS[item.kind]].append(item.id)

    def get_current_id(subject: str, item_id: str, revision: int) -> str:
        return state.renames[subject].get_id_after_renames(item_id, revision)

    for revision, event in voided.items():
        match event:
            case events.AnswerRecorded(expert_id, question_id, value, round):
                name = (
                    f"{get_current_id('expert', expert_id, revision)} on "
                    f"{get_current_id('question', question_id, revision)}"
                )
                heading = "Withdrawals and skips" if value is None else "Answers"
                names[heading].append(f"{name} in round {round}" if round > 1 else name)
            case events.ExclusionAdded(subject, item_id):
                names["Exclusions"].append(get_current_id(subject, item_id, revision))
            case (
                events.ConsentRecorded(expert_id)
                | events.ExpertTagged(expert_id)
                | events.TruthsRevealed(expert_id)
                | events.FeedbackViewed(expert_id)
            ):
                heading = _EXPERT_EVENT_HEADINGS[type(event)]
                names[heading].append(get_current_id("expert", expert_id, revision))
            case events.TextReleasedOrWithheld(expert_id, question_id):
                names["Releases of text"].append(
                    " on ".join(filter(None, (expert_id, question_id)))
                )
            case events.StudyConfigured(levels=None):
                names["Settings"] += list_setting_labels(event)
            case events.ImportChoicesSaved():
                names["Import history"].append("the choices that were made for these files")
            case events.ValuesImported():
                names["Import history"].append("the record that these files were imported")
    # Items come first, in a fixed order, and the import history last.
    headings = dict.fromkeys(
        [*_ITEM_HEADINGS.values(), *sorted(names, key="Import history".__eq__)]
    )
    return {key: list(dict.fromkeys(names[key])) for key in headings if key in names}
