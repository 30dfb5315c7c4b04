"""Reads the columns that hold a study's settings, exclusions and expert attributes."""

from functools import lru_cache
from typing import Annotated, Any

import msgspec

from elicit_widgets.errors import InputError
from elicit_widgets.formats.import_batch import ImportBatch
from elicit_widgets.formats.study_attributes import ExpertAttributes
from elicit_widgets.number_parsing import NumberParser
from elicit_widgets.study.groups import DerivedQuantity
from elicit_widgets.study.kinds.event import BOOLEAN_VALUES
from elicit_widgets.study.settings import AUTO_WEIGHTS, AnalysisSettings
from elicit_widgets.study.state.answer_log import MAX_ROUNDS
from elicit_widgets.study.values import parse_id

STUDY_COLUMNS = (
    "expert_excluded",
    "expert_user_weight",
    "expert_tags",
    "expert_position",
    "question_excluded",
    "unaided_answer",
    "analysis_settings",
    "study_round",
    "derived_quantities",
    "experts_without_answers",
)
_Round = Annotated[int, msgspec.Meta(ge=1, le=MAX_ROUNDS)]


class SettingsCell(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """An `analysis_settings` cell: keywords of `Study.configure`, and `weights_chosen`.

    `weights_chosen` is False if `weights` names the default of an older study, not a choice.
    """

    weights: str | None = None
    alpha: float | str | None = None
    overshoot: float | str | None = None
    power: float | None = None
    method: str | None = None
    show_corrected: bool | None = None
    weights_chosen: bool = True


class UnaidedAnswerCell(msgspec.Struct, forbid_unknown_fields=True):
    """An `unaided_answer` cell: the `value` that an answer adopted in `round` replaced."""

    round: _Round
    value: list[float | None] | dict[str, float | None]


def is_false_keyword(text: str) -> bool:
    """Return whether `text` is a word such as "no", which is not a reason for an exclusion."""
    return not BOOLEAN_VALUES.get(text.lower(), True)


def _decode_json(text: str, value_type: Any) -> Any:
    try:
        return msgspec.json.decode(text, type=value_type)
    except msgspec.DecodeError as error:
        raise InputError(f"{text[:60]!r} cannot be read ({error}).") from error


@lru_cache(maxsize=8)  # every row repeats the cell
def _parse_settings(text: str) -> AnalysisSettings:
    keywords = msgspec.structs.asdict(_decode_json(text, SettingsCell))
    is_chosen = keywords.pop("weights_chosen") and keywords["weights"] != AUTO_WEIGHTS
    settings = AnalysisSettings(weights_chosen=False).with_changes(**keywords)
    return settings if is_chosen else msgspec.structs.replace(settings, weights_chosen=False)


def _parse_weight(text: str) -> float:
    """Parse `text` as a user weight. A spreadsheet may have saved it with a decimal comma."""
    weight = NumberParser((), None if "," in text else ".", False)(text)
    if weight is None or weight < 0:
        raise InputError(f"A weight must be a number that is not negative, not {text[:40]!r}.")
    return weight


def _require_same_value[T](previous: T | None, value: T) -> T:
    """Return `value`. Raise `InputError` if an earlier row stated a different `previous` one."""
    if previous is not None and previous != value:
        raise InputError("An earlier row has a different value.")
    return value


def _store_expert_attributes(batch: ImportBatch, expert_id: str, new: ExpertAttributes) -> None:
    """Add the fields of `new` that are not None to the attributes of `expert_id` in `batch`."""
    expert_id = parse_id(expert_id, "an expert")
    stored = batch.study_attributes.experts.setdefault(expert_id, ExpertAttributes())
    stored.position = stored.position or new.position  # concatenated tables can disagree
    for name in ("excluded", "user_weight", "tags"):
        if (value := getattr(new, name)) is not None:
            setattr(stored, name, _require_same_value(getattr(stored, name), value))


def _parse_and_store_cell(
    batch: ImportBatch, column: str, text: str, expert_id: str, question_id: str
) -> None:
    attributes = batch.study_attributes
    match column:
        case "expert_excluded" if not is_false_keyword(text):
            _store_expert_attributes(batch, expert_id, ExpertAttributes(excluded=text))
        case "expert_user_weight":
            weight = _parse_weight(text)
            _store_expert_attributes(batch, expert_id, ExpertAttributes(user_weight=weight))
        case "expert_tags":
            tags = _decode_json(text, tuple[str, ...])
            _store_expert_attributes(batch, expert_id, ExpertAttributes(tags=tags))
        case "expert_position":
            position = int(_decode_json(text, float))
            _store_expert_attributes(batch, expert_id, ExpertAttributes(position=position))
        case "experts_without_answers":
            for key, expert in _decode_json(text, dict[str, ExpertAttributes]).items():
                _store_expert_attributes(batch, key, expert)
        case "question_excluded" if not is_false_keyword(text):
            reasons, key = attributes.question_exclusions, parse_id(question_id, "a question")
            reasons[key] = _require_same_value(reasons.get(key), text)
        case "unaided_answer" if question_id in batch.questions:  # else its error is recorded
            cell = _decode_json(text, UnaidedAnswerCell)
            answer = batch.build_answer(expert_id, question_id, cell.value, round=cell.round)
            attributes.unaided_answers[answer.expert, answer.question, answer.round] = answer
        case "analysis_settings":
            attributes.settings = _require_same_value(attributes.settings, _parse_settings(text))
        case "study_round":
            attributes.round = max(attributes.round or 1, _decode_json(text, _Round))
        case "derived_quantities":
            quantities = _decode_json(text, list[DerivedQuantity])
            batch.derived += [quantity for quantity in quantities if quantity not in batch.derived]


def read_study_cell(
    batch: ImportBatch, column: str, text: str, expert_id: str, question_id: str
) -> None:
    """Parse `text`, a non-empty cell of one of the `STUDY_COLUMNS`, and store it in `batch`.

    Call it after `batch.questions` and `batch.levels` are set.

    Args:
        expert_id, question_id: The ids in the cell's row. Either may be "".

    Raises:
        InputError: If `text` is invalid, contradicts an earlier row, or needs an id that is "".
    """
    try:
        _parse_and_store_cell(batch, column, text, expert_id, question_id)
    except InputError as error:
        raise InputError(f"In the column {column}: {error.message}") from error
