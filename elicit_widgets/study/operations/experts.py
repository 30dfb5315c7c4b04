"""Study operations on the panel of experts, and on exclusions from the analyses."""

import warnings
from collections.abc import Iterable

from elicit_widgets.errors import InputError
from elicit_widgets.study import events
from elicit_widgets.study.operations.protocol import StudyLike
from elicit_widgets.study.values import parse_id, parse_text


def add_expert(study: StudyLike, id: str) -> str:
    """Add an expert, unless the id exists already. `answer` also adds a new expert.

    Args:
        id: The expert's name. An id that differs from another only in case or accents causes a
            warning.

    Returns:
        The id in its stored form.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> study.add_expert(" E1 ")
        'E1'
    """
    id = parse_id(id, "an expert")
    if id not in study.journal.get_current_state().experts:
        if other := study.journal.state.find_similar_expert(id):
            warnings.warn(f"{id!r} is a new expert, though it looks like {other!r}.", stacklevel=3)
        add_expert_without_validation(study, id)
    return id


def add_expert_without_validation(study: StudyLike, expert_id: str) -> None:
    """Add the already validated `expert_id` if it is new, with no warning about similar ids."""
    with study.journal.transaction() as state:
        if expert_id not in state.experts:
            study.journal.append_event(events.ExpertAdded(expert_id))


def tag_expert(study: StudyLike, id: str, tags: str | Iterable[str]) -> None:
    """Replace an expert's tags, such as their discipline. Each tag can be pooled separately.

    Args:
        id: The expert's id.
        tags: One tag or several. A tag that differs from an existing one only in case takes the
            existing spelling.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_question("depth", unit="m")
        >>> _ = study.answer("E1", "depth", (3, 10, 40))
        >>> study.tag_expert("E1", "hydrology")
        >>> study.tags
        {'E1': ('hydrology',)}
    """
    with study.journal.transaction() as state:
        state.validate_expert_exists(id)
        existing_tags = {
            tag.casefold(): tag
            for other_id, expert_tags in state.tags.items()
            if other_id != id
            for tag in expert_tags
        }
        parsed_tags = (
            parse_id(tag, "a tag") for tag in ([tags] if isinstance(tags, str) else tags)
        )
        expert_tags = tuple(
            dict.fromkeys(existing_tags.setdefault(tag.casefold(), tag) for tag in parsed_tags)
        )
        if expert_tags != state.tags.get(id, ()):
            study.journal.append_event(events.ExpertTagged(id, expert_tags))


def rename_expert(study: StudyLike, old: str, new: str) -> None:
    """Change an expert's id. Their answers, locks and already sent files follow the new id.

    Args:
        old: The expert's current id.
        new: An id that no other expert has.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_question("depth", unit="m")
        >>> _ = study.answer("E1", "depth", (3, 10, 40))
        >>> study.rename_expert("E1", "E2")
        >>> study.experts
        ['E2']
    """
    new = parse_id(new, "an expert")
    with study.journal.transaction() as state:
        state.validate_expert_exists(old)
        if old == new:
            return
        if new in state.experts:
            raise InputError(f"There is already an expert {new!r}.")
        study.journal.append_event(events.ExpertOrQuestionRenamed("expert", old, new))


def remove_expert(study: StudyLike, id: str) -> None:
    """Remove an expert who has no answers, together with their exclusion and locks.

    Args:
        id: The expert's id. Use `exclude` for an expert who has answers.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> study.remove_expert(study.add_expert("E1"))
        >>> study.experts
        []
    """
    with study.journal.transaction() as state:
        state.validate_expert_exists(id)
        if state.has_answered(id):
            raise InputError(f"Expert {id!r} has answers. Exclude them instead.")
        study.journal.append_event(events.ExpertRemoved(id))


def exclude(
    study: StudyLike, *, expert: str | None = None, question: str | None = None, reason: str
) -> None:
    """Exclude an expert or a question from every analysis.

    Args:
        expert: The id of the expert to exclude.
        question: The id of the question to exclude, if `expert` is None.
        reason: The justification. A report with names prints it, and an anonymous report does
            once it is released.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_question("depth", unit="m")
        >>> _ = study.answer("E1", "depth", (3, 10, 40))
        >>> study.exclude(expert="E1", reason="Conflict of interest")
    """
    if not (reason := parse_text(reason, "The reason")):
        raise InputError("Give a reason for the exclusion: it goes into the report.")
    with study.journal.transaction():
        study.journal.append_event(
            events.ExclusionAdded(*_resolve_expert_or_question(study, expert, question), reason)
        )


def include(study: StudyLike, *, expert: str | None = None, question: str | None = None) -> None:
    """Revert the exclusion of an expert or a question.

    Args:
        expert: The id of the expert to include again.
        question: The id of the question to include again, if `expert` is None.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_question("depth", unit="m")
        >>> study.exclude(question="depth", reason="Ambiguous wording")
        >>> study.include(question="depth")
    """
    with study.journal.transaction():
        study.journal.append_event(
            events.ExclusionRemoved(*_resolve_expert_or_question(study, expert, question))
        )


def _resolve_expert_or_question(
    study: StudyLike, expert_id: str | None, question_id: str | None
) -> tuple[events.Subject, str]:
    """Return ("expert", `expert_id`) or ("question", `question_id`).

    Exactly one must be set.
    """
    if expert_id is not None and question_id is None:
        study.journal.state.validate_expert_exists(expert_id)
        return "expert", expert_id
    if question_id is not None and expert_id is None:
        return "question", study.journal.state.require_question(question_id).id
    raise InputError("Name either an expert or a question.")
