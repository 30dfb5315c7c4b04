"""Study operations that record answers, reveal truths and open rounds."""

import warnings
from collections.abc import Iterable, Sequence

from elicit_widgets.errors import InputError
from elicit_widgets.formatting import format_list
from elicit_widgets.study import events
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.operations.experts import add_expert
from elicit_widgets.study.operations.protocol import StudyLike
from elicit_widgets.study.state.answer_log import MAX_ROUNDS
from elicit_widgets.study.values import parse_id


def answer(
    study: StudyLike,
    expert: str,
    question: str,
    value: object,
    *,
    rationale: str | None = None,
    round: int | None = None,
    draft: bool = False,
    typed: Sequence[str] = (),
    adopted: bool = False,
    layout: str = "",
) -> Answer:
    """Record an expert's answer to a question. The history keeps their earlier answers.

    Args:
        expert: The expert's id. A new id adds the expert.
        question: The question's id.
        value: Percentiles, lowest first; chips for each bin; an event's probability; a mapping
            of outcomes, or of intervals in the order asked, to probabilities; or a mapping with
            "low", "high", "best" and "confidence". None skips the question. A value that
            contains None is a draft, and the last complete answer stays in effect.
        rationale: The expert's reasoning. By default their previous rationale carries over.
        round: The round number, by default the latest.
        draft: Whether to store the answer as a draft even if it is complete.
        typed: The raw text of a draft's input fields.
        adopted: Whether the value came from a bias correction.
        layout: For intervals, the layout that was displayed, if it differs from the question's.

    Returns:
        The stored answer.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_question("depth", unit="m")
        >>> study.answer("E1", "depth", (3, 10, 40), rationale="Two nearby wells").value
        (3.0, 10.0, 40.0)
    """
    expert, question = parse_id(expert, "an expert"), parse_id(question, "a question")
    with study.journal.transaction() as state:
        definition = state.require_question(question)
        kind = definition.kind_definition
        if value is not None:
            value = kind.parse_answer_value(value, definition, state.levels)
            draft = draft or kind.is_answer_incomplete(value)
        if not draft and kind.is_answer_empty(value):
            value = None
        elif not draft and (error := kind.find_answer_error(value, definition, state.levels)):
            raise InputError(f"In {expert}'s answer to {question!r}, {error}.")
        if rationale is None:
            previous = state.get_latest_answer(expert, question)
            rationale = previous.rationale if previous else ""
        if state.is_truth_revealed(expert, question):
            warning = f"{expert} has seen the truth of {question!r}, so this answer will not count."
            warnings.warn(warning, stacklevel=2)
        answer: Answer = Answer(
            expert,
            question,
            value,
            str(rationale),
            state.round if round is None else round,
            bool(draft),
            [str(text) for text in typed],
            bool(adopted),
            kind=definition.kind,
            **kind.get_presentation_fields(definition, layout),
        )
        add_expert(study, expert)
        return record_unvalidated_answer(study, answer)


def record_unvalidated_answer(study: StudyLike, answer: Answer) -> Answer:
    """Store `answer` without validating its value, so that imports can keep tied percentiles."""
    if answer.round not in range(1, MAX_ROUNDS + 1):
        raise InputError(f"A round is a whole number, 1 to {MAX_ROUNDS}, not {answer.round!r}.")
    study.journal.append_event(
        events.AnswerRecorded(
            answer.expert,
            answer.question,
            answer.value,
            int(answer.round),
            answer.rationale,
            answer.draft,
            list(answer.typed),
            answer.adopted,
            answer.cuts,
            answer.layout,
            answer.saw_feedback,
            answer.kind,
            answer.source,
        )
    )
    history = study.journal.state.answers[answer.expert, answer.question]
    stored: Answer = next(entry for entry in history[::-1] if entry.round == answer.round)
    return stored


def bookmark(study: StudyLike, expert: str, question: str) -> None:
    """Record that the interview of `expert` resumes at `question`. Both are ids."""
    study.journal.append_event(events.ResumeQuestionSet(expert, question))


def reveal(study: StudyLike, expert: str, questions: Iterable[str] | None = None) -> None:
    """Record that an expert has seen seed questions' truths, which locks their answers to them.

    Args:
        expert: The expert's id.
        questions: The ids of the seeds whose truths they saw, by default all seeds.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_question("depth", unit="m", truth=12.5)
        >>> _ = study.answer("E1", "depth", (3, 10, 40))
        >>> study.reveal("E1", ["depth"])
    """
    with study.journal.transaction() as state:
        state.validate_expert_exists(expert)
        seed_ids = [
            question_id for question_id, question in state.questions.items() if question.is_seed
        ]
        requested = [questions] if isinstance(questions, str) else questions
        revealed_ids = seed_ids if requested is None else list(requested)
        if target_ids := set(revealed_ids) - set(seed_ids):
            raise InputError(f"Only seed questions can be revealed, not {format_list(target_ids)}.")
        new_ids = [
            question_id
            for question_id in revealed_ids
            if not state.is_truth_revealed(expert, question_id)
        ]
        if new_ids or expert not in state.revealed:
            study.journal.append_event(events.TruthsRevealed(expert, new_ids))


def record_feedback_viewed(study: StudyLike, expert_id: str, question_ids: Iterable[str]) -> None:
    """Record that `expert_id` saw the feedback on `question_ids` that discloses no truth."""
    study.journal.append_event(events.FeedbackViewed(expert_id, list(question_ids)))


def open_round(study: StudyLike, *, truths_seen: bool = False) -> int:
    """Start the next round. Each answer stays in effect until its expert changes it.

    Args:
        truths_seen: True reveals every seed's truth to the panel and locks those answers. An
            expert who has answered no seed is treated as absent and is not locked.

    Returns:
        The new round's number.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_question("depth", unit="m")
        >>> _ = study.answer("E1", "depth", (3, 10, 40))
        >>> study.open_round()
        2
    """
    with study.journal.transaction() as state:
        if state.round == MAX_ROUNDS:
            raise InputError(f"A study has at most {MAX_ROUNDS} rounds.")
        if truths_seen:
            for expert_id in state.list_seed_respondents():
                reveal(study, expert_id)
        study.journal.append_event(events.RoundOpened(state.round + 1))
        return state.round
