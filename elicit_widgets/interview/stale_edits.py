"""Reconciles an edit with the changes that the study has had since its form was rendered."""

import math
import struct

from elicit_widgets.errors import InputError
from elicit_widgets.interview.answer_buffer import AnswerWriteBuffer
from elicit_widgets.question_views import create_answer_form
from elicit_widgets.question_views.answer_form import AnswerForm
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.state.lineage import QuestionVersion
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.ui.commands import EditAnswer
from elicit_widgets.ui.form_content import FormValues

REDEFINED_MESSAGE = (
    "The facilitator has just changed this question, so the change does not count. Please look at "
    "it again."
)
_CONFLICT_MESSAGE = (
    "A change that was not sent in time does not count, because this answer was since changed "
    "elsewhere."
)


def hash_content(content: FormValues) -> int:
    """Return the same 32-bit hash of `content` as `hashContent` in js/src/screen/content-hash.ts.

    Numbers are rounded to 12 digits, because storing a percentage can change its last bits.
    """
    has_numbers = any(number is not None for number in content.value)
    numbers = [
        math.inf if number is None else float(f"{number:.11e}") + 0.0
        for number in (content.value if has_numbers else ())
    ]
    text = "\n".join([*content.typed, content.rationale])
    digest = 0
    for byte in struct.pack(f"<{len(numbers)}d", *numbers) + text.encode(errors="replace"):
        digest = (digest * 31 + byte) % 2**32
    return digest


def find_edited_version(state: StudyState, edit: EditAnswer) -> tuple[str, QuestionVersion | None]:
    """Return the current id of the question of `edit`, and its version if that is outdated.

    Raises:
        InputError: No question ever had `edit.semantic_revision`.
    """
    if edit.semantic_revision in (None, state.semantic_revisions.get(edit.question)):
        return edit.question, None
    for question_id in state.questions:
        for version in state.versions[question_id]:
            if version.since == edit.semantic_revision:
                is_current = state.semantic_revisions[question_id] == version.since
                return question_id, None if is_current else version
    raise InputError(REDEFINED_MESSAGE)


def _convert_content(
    content: FormValues, source: AnswerForm, target: AnswerForm, factor: float
) -> FormValues:
    """Convert `content` from the form `source` to `target`, whose unit differs by `factor`.

    Raises:
        InputError: The forms differ in more than their unit, or `content` has unparsed text.
    """
    if content.is_empty:
        return content
    kind = source.question.kind_definition
    answer = Answer(
        "",
        target.question.id,
        source.to_answer_value(content),
        kind=source.question.kind,
        **kind.get_presentation_fields(source.question),
    )
    answer = kind.convert_answer_unit(answer, factor)
    if content.typed or not answer.matches_question_format(target.question):
        raise InputError(REDEFINED_MESSAGE)
    return FormValues(target.to_field_values(answer.value), (), content.finished, content.rationale)


def reconcile_edit(
    buffer: AnswerWriteBuffer, edit: EditAnswer, question_id: str, version: QuestionVersion | None
) -> FormValues:
    """Return the content of `edit` in the current unit of `question_id`.

    `version` is the outdated version of the question that was edited, or None.

    Raises:
        InputError: The question has another meaning now, or `edit` is delayed and another writer
            has changed the answer.
    """
    content, stored = edit.content, buffer.get_response(question_id).content
    may_conflict = edit.is_delayed and not buffer.is_last_writer(question_id)
    if version:
        if version.factor is None:
            raise InputError(REDEFINED_MESSAGE)
        old_form = create_answer_form(buffer.study.state, version.question, buffer.expert)
        form = buffer.create_form(question_id)
        content = _convert_content(content, old_form, form, version.factor)
        if may_conflict and not stored.typed:
            stored = _convert_content(stored, form, old_form, 1 / version.factor)
    if may_conflict and hash_content(stored) not in {
        *edit.known_hashes,
        hash_content(edit.content),
    }:
        raise InputError(_CONFLICT_MESSAGE)
    return content
