"""Reads another study as the source of a merge: its answers, settings and metadata."""

from collections.abc import Callable, Mapping

import msgspec

from elicit_widgets.formats.import_batch import ImportBatch, ImportRecord
from elicit_widgets.formatting import format_list
from elicit_widgets.study import events
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.operations.releases import ReleasableText
from elicit_widgets.study.settings import AUTO_WEIGHTS, DEFAULT_POOLING
from elicit_widgets.study.state.import_history import AmbiguousTimestamp
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.study.study import Study


def _get_answer_time(state: StudyState, answer: Answer) -> AmbiguousTimestamp | None:
    """Return when `answer` was submitted. For an imported answer, that precedes its storage."""
    if not answer.source:
        return AmbiguousTimestamp.from_iso(answer.time)
    imported_values = state.import_history.values_by_key.get((answer.expert, answer.question), ())
    times = [
        imported.timestamp
        for imported in imported_values
        if imported.is_counted and imported.round in (0, answer.round)
    ]
    return times[-1] if times else None


def read_study_into_batch(batch: ImportBatch, study: Study) -> None:
    """Copy the questions, groups, consents and final answers of `study` into `batch`."""
    state = batch.study = study.get_current_state()
    batch.levels, batch.questions = state.levels, dict(state.questions)
    batch.groups, batch.derived = (
        list(state.groups.values()),
        state.structure.list_derived_in_dependency_order(),
    )
    batch.consents = dict(state.consents)
    batch.notes += study.notes
    for pair, history in state.answers.items():
        for answer in state.list_last_answer_per_round(*pair):
            timestamp = _get_answer_time(state, answer)
            record = ImportRecord(
                answer,
                batch.name,
                "a study file" if timestamp else answer.source,
                timestamp,
                is_answer_time=timestamp is not None,
                withdraws=not answer.source or len(history) > 1,
                is_complete=not answer.source,
                unaided_answer=state.get_uncorrected_answer(*pair, answer.round)
                if answer.adopted
                else None,
            )
            batch.records.append(record)


def copy_settings(study: Study, source: StudyState) -> None:
    """Copy the settings, texts, experts and round of `source` into a `study` that was empty."""
    state = study.state
    text_fields = ("title", "briefing", "background", "consent", "summary")
    copied_texts = {name: getattr(source, name) for name in text_fields if not getattr(state, name)}
    settings = (
        msgspec.structs.asdict(source.settings) if state.settings == StudyState().settings else {}
    )
    for expert in source.experts:
        study.add_expert_without_validation(expert)
    if settings and not settings.pop("weights_chosen") and settings["weights"] == DEFAULT_POOLING:
        settings["weights"] = AUTO_WEIGHTS
    study.configure(order=source.order, feedback=source.feedback, **copied_texts, **settings)
    while state.round < source.round:
        study.open_round(truths_seen=False)


def copy_metadata(
    study: Study,
    source: StudyState,
    resolve_expert_id: Callable[[str], str],
    question_ids: Mapping[str, str],
) -> list[str]:
    """Copy the tags, locks, exclusions and releases of `source` into `study`.

    Args:
        resolve_expert_id: Returns the id in `study` for an expert id in `source`.
        question_ids: Maps question ids in `source` to those in `study`.

    Returns:
        Notes that list the newly locked and excluded ids.
    """
    state, locked, excluded = study.state, [], []
    for source_id in source.experts:
        if (
            expert := resolve_expert_id(source_id)
        ) not in state.experts and source_id not in source.revealed:
            continue
        study.add_expert_without_validation(expert)
        if expert not in state.tags and source_id in source.tags:
            study.tag_expert(expert, source.tags[source_id])
        revealed, reviewed = (
            {
                question_ids[name]
                for name in ids_by_expert.get(source_id, ())
                if name in question_ids
            }
            for ids_by_expert in (source.revealed, source.viewed_feedback)
        )
        seeds = {name for name in revealed if state.questions[name].is_seed}
        if new_ids := seeds - state.revealed.get(expert, set()):
            study.reveal(expert, sorted(new_ids))
            locked.append(expert)
        if new_ids := reviewed - state.viewed_feedback.get(expert, set()):
            study.record_feedback_viewed(expert, sorted(new_ids))
    # Do not repeat an exclusion that this study has made and then reverted.
    past_exclusions = {
        event
        for index, (_, event) in enumerate(state.events)
        if isinstance(event, events.ExclusionAdded) and index not in state.undone_revisions
    }
    for source_id, reason in source.excluded["expert"].items():
        name = resolve_expert_id(source_id)
        if (
            name in state.experts
            and events.ExclusionAdded("expert", name, reason) not in past_exclusions
        ):
            study.exclude(expert=name, reason=reason)
            excluded.append(name)
    for source_id, reason in source.excluded["question"].items():
        name = question_ids.get(source_id, "")
        if name and events.ExclusionAdded("question", name, reason) not in past_exclusions:
            study.exclude(question=name, reason=reason)
            excluded.append(name)
    for (expert, question, text), copy in source.released.items():
        text_key = ReleasableText(
            expert and resolve_expert_id(expert), question_ids.get(question, question), text
        )
        if text_key not in state.released:
            study.release_or_withhold_text(text_key, copy)
    ids_by_label = {"Locked, having seen truths": locked, "Excluded": excluded}
    return [f"{label}: {format_list(ids)}." for label, ids in ids_by_label.items() if ids]
