"""Reads and writes Anduryl's JSON format.

Anduryl's pair of CSV files is an ordinary long table and a question list, so the table reader
handles it.
"""

import json
import math
from pathlib import Path
from typing import Any

from elicit_widgets.errors import InputError
from elicit_widgets.formats.import_batch import ImportBatch
from elicit_widgets.formatting import format_list
from elicit_widgets.study.question import Question
from elicit_widgets.study.settings import CLASSICAL_POOLING
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.study.values import OptionalBounds

SUPPORTED_FEATURES = {"units", "bounds", "overshoots"}


def _nan_to_none(value: Any) -> Any:
    return None if value != value else value  # NaN


def read_json(batch: ImportBatch, path: Path, project: Any) -> None:
    """Read `project`, the parsed JSON of the Anduryl file at `path`, into `batch`."""
    batch.weights = CLASSICAL_POOLING
    try:
        _read_items_and_assessments(batch, path.name, project)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{path.name} is not an Anduryl project ({error!r}).") from error


def _read_items_and_assessments(batch: ImportBatch, file_name: str, project: Any) -> None:
    items, experts = project["items"], project["experts"]
    for item, attributes in items.items():
        with batch.collect_errors(f"{file_name}, item {item!r}"):
            pairs = {
                key: map(_nan_to_none, attributes.get(key, (None, None)))
                for key in ("bounds", "overshoots")
            }
            batch.questions[item] = Question(
                item,
                attributes.get("question"),
                attributes.get("unit"),
                scale={"uni": "linear"}.get(scale := attributes["scale"].lower(), scale),
                truth=_nan_to_none(attributes.get("realization")),
                bounds=tuple(pairs["bounds"]),
                overshoot=tuple(pairs["overshoots"]),
            )
    batch.validate_cell_count(len(project["assessments"]))
    assessments = {
        (expert, item): (
            {float(level): value for level, value in values.items()}
            if isinstance(values, dict)  # before version 1.2.1
            else dict(zip(items[item]["quantiles"], values, strict=True))
        )
        for expert, answers in project["assessments"].items()
        for item, values in answers.items()
    }
    level_sets = [set(values) for values in assessments.values()]
    levels = sorted(set.intersection(*level_sets)) if level_sets else [0.05, 0.5, 0.95]
    batch.set_levels(levels)
    if extra_levels := set().union(*level_sets) - set(levels):
        batch.notes.append(
            f"Only some items ask for the levels {sorted(extra_levels)}. They were left out."
        )
    for (expert, item), values in assessments.items():
        with batch.collect_errors(f"{file_name}, expert {expert!r}, item {item!r}"):
            if item not in items:
                raise InputError("The project has no such item.")
            if item in batch.questions:
                batch.add_answer(expert, item, [_nan_to_none(values[level]) for level in levels])
    experts_with_metadata = [
        expert
        for expert, attributes in experts.items()
        if attributes.get("name") not in (None, "", expert)
        or _nan_to_none(attributes.get("user_weight", attributes.get("user weight"))) is not None
    ]
    if experts_with_metadata:
        batch.notes.append(
            f"Experts keep their ids only, not the names or user weights of "
            f"{format_list(experts_with_metadata)}."
        )


def _none_to_nan(*values: float | None) -> list[float]:
    return [math.nan if value is None else value for value in values]


def select_storable_bounds(question: Question, state: StudyState) -> OptionalBounds:
    """Return the bounds of `question`, with None for each that Anduryl cannot use."""
    # Anduryl would end the range at a bound that equals an answer, and divide by zero.
    stated_values = {
        value
        for expert_id in state.experts
        for value in state.get_valid_percentiles(expert_id, question.id) or ()
    }
    lower, upper = (
        None if bound in stated_values or (question.log and (bound or 0) <= 0) else bound
        for bound in question.bounds
    )
    return lower, upper


def _question_to_anduryl_item(question: Question, state: StudyState) -> dict[str, Any]:
    """Return the entry for `question` in the project's "items"."""
    return {
        "realization": _none_to_nan(question.truth)[0],
        "scale": "log" if question.log else "uni",
        "question": question.text,
        "quantiles": state.levels,
        "unit": question.unit,
        "bounds": _none_to_nan(*select_storable_bounds(question, state)),
        "overshoots": _none_to_nan(*question.overshoot),
    }


def serialize_project(state: StudyState, notes: list[str]) -> bytes:
    """Return `state` as Anduryl JSON, and append any omissions to `notes`."""
    questions = [
        question
        for question in state.questions.values()
        if question.kind_definition.gives_percentiles
    ]
    items = {question.id: _question_to_anduryl_item(question, state) for question in questions}
    if dropped_bound_ids := [
        question.id
        for question in questions
        if tuple(map(_nan_to_none, items[question.id]["bounds"])) != question.bounds
    ]:
        notes.append(
            f"Bounds at an answer, or at 0 on a log scale, were left out: "
            f"{format_list(dropped_bound_ids)}."
        )
    missing_values = [math.nan] * len(state.levels)
    project = {
        "version": "1.2.1",  # the only version that Anduryl opens
        "experts": {expert: {"name": expert, "user_weight": math.nan} for expert in state.experts},
        "items": items,
        "assessments": {
            expert: {
                question.id: state.get_valid_percentiles(expert, question.id) or missing_values
                for question in questions
            }
            for expert in state.experts
        },
    }
    return json.dumps(project, indent=1).encode()
