"""Study operations that release free text, which other people cannot see until then."""

from elicit_widgets.errors import InputError, validate_choice
from elicit_widgets.study import events
from elicit_widgets.study.operations.protocol import StudyLike
from elicit_widgets.study.state.privacy import ReleasableText as ReleasableText
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.study.values import parse_text


def list_exclusion_reasons(state: StudyState) -> list[ReleasableText]:
    experts, questions = state.excluded["expert"], state.excluded["question"]
    reasons = [
        ReleasableText(expert_id, "", experts[expert_id])
        for expert_id in state.experts
        if expert_id in experts
    ]
    return reasons + [
        ReleasableText("", question_id, questions[question_id])
        for question_id in state.questions
        if question_id in questions
    ]


def get_discussion_notes(state: StudyState, question_id: str) -> ReleasableText:
    return ReleasableText("", question_id, state.discussion.get(question_id, ""))


def get_consensus_minutes(state: StudyState, question_id: str) -> ReleasableText:
    consensus = state.consensus.get(question_id)
    return ReleasableText("", question_id, consensus.rationale if consensus else "")


_GETTERS = {"notes": get_discussion_notes, "minutes": get_consensus_minutes}


def list_free_texts(state: StudyState) -> list[ReleasableText]:
    """Return all free text in `state` that any round's results or shared answers could display."""
    candidates = []
    for question in state.list_included_questions():
        expert_ids = state.list_included_experts()
        answers = [
            answer
            for expert_id in expert_ids
            for answer in state.list_last_answer_per_round(expert_id, question.id)
        ]
        answers += [
            answer
            for answer in state.shared_answers.get(question.id, ())
            if answer.expert in expert_ids
        ]
        candidates += [
            ReleasableText(answer.expert, question.id, answer.rationale)
            for answer in answers
            if answer.value is not None and not answer.draft
        ]
        candidates += [get_text(state, question.id) for get_text in _GETTERS.values()]
    candidates += list_exclusion_reasons(state)
    return [free_text for free_text in dict.fromkeys(candidates) if free_text.text]


def list_texts_pending_release(state: StudyState) -> list[ReleasableText]:
    """Return the free texts that are neither released nor withheld, such as edited ones."""
    return [free_text for free_text in list_free_texts(state) if free_text not in state.released]


def release(
    study: StudyLike,
    expert: str | None = None,
    question: str | None = None,
    *,
    text: str | None = None,
    kind: str | None = None,
) -> None:
    """Allow the projector, other experts and anonymous files to show a rationale's current text.

    With only `expert` or only `question`, this releases the reason for that exclusion. The text
    becomes private again if it changes, or if a new name or true value matches it.

    Args:
        expert: The id of the rationale's author.
        question: The id of the rationale's question.
        text: An edited copy to show instead. The original is unchanged.
        kind: With only `question`, "notes" for its discussion notes, or "minutes" for the
            minutes of its consensus.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_question("depth", unit="m")
        >>> _ = study.answer("E1", "depth", (3, 10, 40), rationale="I drilled two wells")
        >>> study.release("E1", "depth", text="Based on two wells")
    """
    with study.journal.transaction():
        free_text = _require_free_text(study, expert, question, kind)
        release_or_withhold_text(
            study, free_text, free_text.text if text is None else text, is_reviewed=True
        )


def withhold(
    study: StudyLike,
    expert: str | None = None,
    question: str | None = None,
    *,
    kind: str | None = None,
) -> None:
    """Keep a text private or revoke its release, so that it is no longer pending review.

    With only `expert` or only `question`, this withholds the reason for that exclusion.

    Args:
        expert: The id of the rationale's author.
        question: The id of the rationale's question.
        kind: With only `question`, "notes" for its discussion notes, or "minutes" for the
            minutes of its consensus.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_question("depth", unit="m")
        >>> _ = study.answer("E1", "depth", (3, 10, 40), rationale="I drilled two wells")
        >>> study.withhold("E1", "depth")
    """
    with study.journal.transaction():
        release_or_withhold_text(study, _require_free_text(study, expert, question, kind), None)


def release_or_withhold_text(
    study: StudyLike, free_text: ReleasableText, copy: str | None, *, is_reviewed: bool = False
) -> None:
    """Release `copy` in place of exactly `free_text`, or withhold the text if `copy` is None.

    Without `is_reviewed`, the release comes from another study. It is then ignored if this study
    has revoked it, or has a name or a true value that matches `copy`.
    """
    if copy is not None and not (copy := parse_text(copy, "The copy")):
        raise InputError("The copy to release is empty. Keep it private instead.")
    with study.journal.transaction() as state:
        if (
            copy is None
            or is_reviewed
            or not (
                free_text in state.revoked
                or state.create_sensitive_text_finder().find_name_and_truth_spans(
                    copy, free_text.question
                )
            )
        ):
            study.journal.append_event(events.TextReleasedOrWithheld(*free_text, copy))


def release_text_typed_while_presenting(
    study: StudyLike, free_text: ReleasableText, typed_text: str
) -> str:
    """Release `typed_text`, an edit of `free_text` made while the panel could see the screen.

    Returns:
        The text to store: the unreleased part of `free_text`, followed by `typed_text`.
    """
    typed_text = parse_text(typed_text, "The text")
    with study.journal.transaction() as state:
        if typed_text == state.get_released_text(free_text):
            return free_text.text
        updated = free_text._replace(text=state.replace_released_suffix(free_text, typed_text))
        if typed_text or state.get_released_text(updated):
            release_or_withhold_text(study, updated, typed_text or None, is_reviewed=True)
        return updated.text


def _require_free_text(
    study: StudyLike, expert: str | None, question: str | None, kind: str | None
) -> ReleasableText:
    """Return the text that `expert`, `question` and `kind` select, or raise `InputError`."""
    state = study.journal.state
    if kind is not None:
        validate_choice("kind", kind, _GETTERS)
        if expert is not None or question is None:
            raise InputError(f"With kind={kind!r}, give a question and no expert.")
        if not (free_text := _GETTERS[kind](state, state.require_question(question).id)).text:
            raise InputError(f"Question {question!r} has no {kind}.")
        return free_text
    if expert is not None and question is not None:
        state.validate_expert_exists(expert)
        answer = state.get_effective_answer(expert, state.require_question(question).id)
        if answer and answer.rationale:
            return ReleasableText(expert, question, answer.rationale)
        raise InputError(f"{expert} has given no rationale for {question!r}.")
    for free_text in list_exclusion_reasons(state):
        if (free_text.expert, free_text.question) == (expert or "", question or ""):
            return free_text
    raise InputError(
        "Name an expert and a question, one of the two that is excluded, or a question and "
        "kind='notes' or kind='minutes'."
    )
