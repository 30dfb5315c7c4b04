"""Study operations that lead a panel through the questions and share its answers with it."""

from collections.abc import Iterable

from elicit_widgets.errors import InputError
from elicit_widgets.formatting import format_list
from elicit_widgets.study import events
from elicit_widgets.study.content_limits import validate_content_size
from elicit_widgets.study.operations.answers import reveal
from elicit_widgets.study.operations.protocol import StudyLike
from elicit_widgets.study.values import parse_text

QuestionIds = str | Iterable[str]


def _validate_and_order_ids(study: StudyLike, questions: QuestionIds) -> list[str]:
    """Validate `questions`, one id or several, and return the ids in interview order."""
    requested = [questions] if isinstance(questions, str) else questions
    question_ids = {
        study.journal.state.require_question(question_id).id for question_id in requested
    }
    if excluded := question_ids & set(study.journal.state.excluded["question"]):
        raise InputError(f"An excluded question is not asked: {format_list(sorted(excluded))}.")
    return [
        question.id
        for question in study.journal.state.list_interview_questions()
        if question.id in question_ids
    ]


def _direct_panel_to_first_question(study: StudyLike, question_ids: list[str]) -> None:
    """Direct the panel to the first of `question_ids`, if the study is facilitator-led."""
    if question_ids and study.journal.state.is_led:
        study.journal.append_event(events.PanelDirectedToQuestion(question_ids[0]))


def lead(study: StudyLike, on: bool = True) -> None:
    """Switch facilitator-led mode, in which interviews wait for questions to be opened.

    Args:
        on: True to lead the panel, or False to let experts set their own pace.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> study.lead()
    """
    with study.journal.transaction() as state:
        if state.is_led != bool(on):
            study.journal.append_event(events.FacilitatorLedModeToggled(bool(on)))


def open_questions(study: StudyLike, questions: QuestionIds) -> None:
    """Open questions for the panel to see and answer, and switch facilitator-led mode on.

    Args:
        questions: One question id or several.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_question("depth", unit="m")
        >>> study.open_questions("depth")
    """
    with study.journal.transaction():
        question_ids = _validate_and_order_ids(study, questions)
        lead(study)
        study.journal.append_event(events.QuestionsOpenedOrClosed(question_ids, True))
        _direct_panel_to_first_question(study, question_ids)


def close_questions(study: StudyLike, questions: QuestionIds) -> None:
    """Stop answers to questions in facilitator-led mode, until they are opened again.

    Args:
        questions: One question id or several.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_question("depth", unit="m")
        >>> study.open_questions("depth")
        >>> study.close_questions("depth")
    """
    with study.journal.transaction() as state:
        question_ids = [
            question_id
            for question_id in _validate_and_order_ids(study, questions)
            if question_id in state.question_access
        ]
        study.journal.append_event(events.QuestionsOpenedOrClosed(question_ids, False))


def reveal_to_all(study: StudyLike, questions: QuestionIds) -> None:
    """Reveal seeds' truths to all experts, which closes the questions and locks the answers.

    An expert who has neither begun an interview nor answered a seed is treated as absent.

    Args:
        questions: One seed question id or several.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_question("depth", unit="m", truth=12.5)
        >>> _ = study.answer("E1", "depth", (3, 10, 40))
        >>> study.reveal_to_all("depth")
    """
    with study.journal.transaction() as state:
        question_ids = _validate_and_order_ids(study, questions)
        if state.feedback == "never":
            raise InputError("This study is set never to show truths. Change that first.")
        if targets := [
            question_id for question_id in question_ids if not state.questions[question_id].is_seed
        ]:
            raise InputError(f"Only seed questions can be revealed, not {format_list(targets)}.")
        for expert_id in state.list_participating_experts():
            reveal(study, expert_id, question_ids)
        study.journal.append_event(events.QuestionsOpenedOrClosed(question_ids, False))
        _direct_panel_to_first_question(study, question_ids)


def share(study: StudyLike, questions: QuestionIds) -> None:
    """Show each expert the panel's answers by alias, with released rationales and notes.

    Experts see the answers as of this call. Call it again to show later answers.

    Args:
        questions: One question id or several. A seed must be locked for all its respondents.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_question("depth", unit="m")
        >>> _ = study.answer("E1", "depth", (3, 10, 40))
        >>> study.share("depth")
    """
    with study.journal.transaction() as state:
        question_ids = _validate_and_order_ids(study, questions)
        if unlocked := [
            question_id
            for question_id in question_ids
            if state.list_unlocked_respondents(question_id)
        ]:
            raise InputError(
                f"A seed is shared only once its truth has been revealed to all who answered "
                f"it. Still open: {format_list(unlocked)}."
            )
        if unanswered := [
            question_id
            for question_id in question_ids
            if not state.list_shareable_answers(question_id)
        ]:
            raise InputError(f"Nobody has answered {format_list(unanswered)} yet.")
        study.journal.append_event(events.AnswerSharingToggled(question_ids, True))
        _direct_panel_to_first_question(
            study,
            [question_id for question_id in question_ids if state.is_question_visible(question_id)],
        )


def stop_sharing(study: StudyLike, questions: QuestionIds) -> None:
    """Stop showing the panel's answers to the experts.

    Args:
        questions: One question id or several.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_question("depth", unit="m")
        >>> _ = study.answer("E1", "depth", (3, 10, 40))
        >>> study.share("depth")
        >>> study.stop_sharing("depth")
    """
    with study.journal.transaction():
        study.journal.append_event(
            events.AnswerSharingToggled(_validate_and_order_ids(study, questions), False)
        )


def set_discussion(study: StudyLike, question: str, notes: str) -> None:
    """Store a question's discussion notes. Once released, they appear wherever it is shared.

    Args:
        question: The question's id.
        notes: The notes, in Markdown.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_question("depth", unit="m")
        >>> study.set_discussion("depth", "The wells may not be representative.")
    """
    with study.journal.transaction() as state:
        notes = parse_text(notes, "The notes")
        study.journal.append_event(
            events.DiscussionNotesSaved(state.require_question(question).id, notes)
        )
        validate_content_size(state, [notes])
