"""Study operations that add, edit, remove and reorder questions."""

from collections.abc import Iterable, Sequence
from typing import Any, cast

from elicit_widgets.errors import InputError, validate_choice
from elicit_widgets.formatting import format_count
from elicit_widgets.study import events
from elicit_widgets.study.content_limits import validate_content_size
from elicit_widgets.study.group_validation import validate_structure, validate_unreferenced
from elicit_widgets.study.kinds import KINDS
from elicit_widgets.study.operations.protocol import StudyLike
from elicit_widgets.study.question import Question
from elicit_widgets.study.values import parse_id, parse_number

ANSWER_POLICIES = ("keep", "convert", "ask-again")

NumberPair = Sequence[float | None]


# The default for a keyword argument whose value None is meaningful.
UNCHANGED = sentinel("UNCHANGED")


def _parse_conversion_factor(
    old: Question, unit: str, answers: str | None, factor: object
) -> float:
    """Return the validated `factor` from `old.unit` to `unit`, or 1 if there is no conversion."""
    if answers != "convert":
        if factor is not None:
            raise InputError('factor goes with answers="convert".')
        return 1.0
    if unit == old.unit:
        raise InputError(f"A conversion of {old.id!r} needs a new unit.")
    if factor is None or parse_number(factor, "The factor") <= 0:
        raise InputError(
            f"A conversion needs a factor above 0: how many {unit or 'new units'} make one "
            f"{old.unit or 'old unit'}."
        )
    return parse_number(factor, "The factor")


def _merge_field_changes(old: Question, changes: dict[str, Any]) -> dict[str, Any]:
    """Return the fields of `old` updated with `changes`, adjusted for any change of kind.

    Setting or clearing a field that implies a kind, such as `cuts`, changes the kind.
    """
    fields, spec_fields = old.field_values | changes, old.kind_definition.spec.__struct_fields__
    if "kind" not in changes:
        implying_fields = {kind.implied_by for kind in KINDS.values()} & set(changes)
        if (
            old.kind_definition.requires_implying_field
            and old.kind_definition.implied_by in implying_fields
        ) or implying_fields - set(spec_fields):
            fields["kind"] = ""
    elif changes["kind"] != old.kind:
        return {
            name: value
            for name, value in fields.items()
            if name in changes or name not in spec_fields
        }
    return fields


def add_question(
    study: StudyLike,
    id: str,
    text: str = "",
    *,
    kind: str | None = None,
    title: str = "",
    section: str = "",
    background: str = "",
    unit: str = "",
    scale: str = "linear",
    sign: str | None = None,
    bounds: NumberPair | None = None,
    truth: float | str | None = None,
    intrinsic_range: NumberPair | None = None,
    overshoot: float | NumberPair | None = None,
    cuts: Sequence[float] | None = None,
    ordering: str = "maxlog",
    layout: str = "same-page",
    count: bool = False,
    outcomes: Sequence[str] | None = None,
    between: Sequence[str] | None = None,
    **kind_fields: Any,
) -> Question:
    """Add a question. Adding an identical question again changes nothing.

    Args:
        id: A short name for tables and charts.
        text: The wording that experts read.
        kind: "percentiles"; "intervals" for the probabilities of ranges, which `cuts` implies;
            "roulette" for chips in bins between both bounds; "histogram" for a probability per
            bin, where a missing bound leaves that end open; "four-step" for a range, a best
            guess and a confidence; "event" for a probability; "statement" for true or false; or
            "dependence" for the association between two quantities.
        title: A short title for menus and the report.
        section: The name of the question's section. A new name creates the section.
        background: Markdown that is displayed with the question.
        unit: The unit of measurement, such as "m".
        scale: "linear", or "log" if answers may span orders of magnitude.
        sign: "positive" if the value cannot be negative, "any" if it can, or None if
            unspecified.
        bounds: The lowest and highest possible values, with None for an unbounded side.
        truth: The true value, which makes it a seed. For an event, True, False or an outcome.
        intrinsic_range: For percentiles, fixed bounds of the range on which they are scored.
        overshoot: For percentiles, an overshoot for this question, or one for each side.
        cuts: The boundaries between intervals, or between bins (by default ten equal ones).
        ordering: For intervals, "maxlog", "minlog" or "random".
        layout: For intervals, "same-page" or "separate-pages".
        count: For percentiles and four steps, whether the value is a non-negative integer, so
            that answers may tie.
        outcomes: For an event, the names of several outcomes, of which exactly one occurs.
        between: For dependence, the ids of the two questions.
        **kind_fields: Any further fields that the `QuestionKindOptions` of `kind` declares.

    Returns:
        The stored question.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> study.add_question("depth", "How deep is the aquifer?", unit="m", scale="log").kind
        'percentiles'
    """
    fields = {
        name: value for name, value in locals().items() if name not in ("study", "kind_fields")
    }
    question = Question(**fields, **kind_fields)
    with study.journal.transaction() as state:
        if question.id not in state.questions:
            if all(question.between) or question.id in state.derived:
                _validate_structure_with_question(study, question)
            _save_question(study, question)
        elif state.questions[question.id] != question:
            raise InputError(f"Question {id!r} exists already. edit_question changes it.")
    return question


def edit_question(
    study: StudyLike,
    id: str,
    *,
    answers: str | None = None,
    factor: float | None = None,
    text: str | UNCHANGED = UNCHANGED,
    kind: str | UNCHANGED = UNCHANGED,
    title: str | UNCHANGED = UNCHANGED,
    section: str | UNCHANGED = UNCHANGED,
    background: str | UNCHANGED = UNCHANGED,
    unit: str | UNCHANGED = UNCHANGED,
    scale: str | UNCHANGED = UNCHANGED,
    sign: str | UNCHANGED | None = UNCHANGED,
    bounds: NumberPair | UNCHANGED | None = UNCHANGED,
    truth: float | str | UNCHANGED | None = UNCHANGED,
    intrinsic_range: NumberPair | UNCHANGED | None = UNCHANGED,
    overshoot: float | NumberPair | UNCHANGED | None = UNCHANGED,
    cuts: Sequence[float] | UNCHANGED | None = UNCHANGED,
    ordering: str | UNCHANGED = UNCHANGED,
    layout: str | UNCHANGED = UNCHANGED,
    count: bool | UNCHANGED = UNCHANGED,
    outcomes: Sequence[str] | UNCHANGED | None = UNCHANGED,
    between: Sequence[str] | UNCHANGED | None = UNCHANGED,
    **kind_fields: Any,
) -> Question:
    """Change a question or set its truth. The other arguments are those of `add_question`.

    Args:
        id: The id of the question to change.
        answers: The policy for existing answers. "keep" treats the edit as a correction of the
            wording, so answers stay valid, including those in files already sent. "convert"
            multiplies them by `factor`, and also the truth, bounds and cuts unless those are
            passed. "ask-again" makes it a new question, so they remain only in the history.
            None keeps existing answers, rejects files sent with another wording, and forbids
            changing an answered question's unit or outcomes.
        factor: The number of new units per old unit, such as 0.001 from m to km.

    Returns:
        The stored question.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_question("depth", unit="m")
        >>> _ = study.answer("E1", "depth", (3, 10, 40))
        >>> _ = study.edit_question("depth", unit="km", answers="convert", factor=0.001)
        >>> study.percentiles().loc["E1", "depth"].tolist()
        [0.003, 0.01, 0.04]
    """
    changes = {
        name: value
        for name, value in locals().items()
        if name not in ("study", "id", "answers", "factor", "kind_fields")
        and value is not UNCHANGED
    } | kind_fields
    return apply_question_changes(study, id, changes, answers, factor, check_structure=True)


def apply_question_changes(
    study: StudyLike,
    question_id: str,
    changes: dict[str, Any],
    answers: str | None,
    factor: object,
    *,
    check_structure: bool,
) -> Question:
    """Apply `changes` to `question_id` under the policy `answers`, and return the new question.

    A group edit passes `check_structure=False` and validates the group after all its questions.
    """
    if answers is not None:
        validate_choice("answers", answers, ANSWER_POLICIES)
    with study.journal.transaction() as state:
        old = state.require_question(question_id)
        new_unit = str(changes.get("unit", old.unit) or "").strip()
        scale_factor = _parse_conversion_factor(old, new_unit, answers, factor)
        if old.unit and new_unit != old.unit:
            _validate_unit_change(study, old, answers, "truth" in changes)
        if answers == "convert":
            changes = old.get_unit_converted_fields(scale_factor) | changes
        question = Question(**_merge_field_changes(old, changes))
        if question.kind == old.kind and set(question.between) != set(old.between):
            if answers not in (None, "ask-again") or (
                state.list_respondents(question_id) and not answers
            ):
                raise InputError(
                    "Another pair makes it a new question, to be asked again.",
                    'Pass answers="ask-again".',
                )
            answers = "ask-again"
        has_new_outcomes = old.outcomes and set(old.outcomes) != set(question.outcomes)
        if has_new_outcomes and answers is None and state.list_respondents(question_id):
            raise InputError(
                f"The answers to {question_id!r} are about its old outcomes.",
                'Pass answers="keep" if they were only misspelt, or else "ask-again".',
            )
        if check_structure:
            _validate_structure_with_question(study, question)
        if question != old or answers == "ask-again":
            _save_question(study, question, cast(events.AnswerPolicy, answers or ""), scale_factor)
        if answers == "ask-again":
            _retire_dependence_answers(study, question_id)
    return question


def _retire_dependence_answers(study: StudyLike, question_id: str) -> None:
    """Retire the answers to dependence questions on `question_id`, which has been replaced."""
    for question in list(study.journal.state.questions.values()):
        if question_id in question.between and study.journal.state.list_respondents(question.id):
            _save_question(study, question, "ask-again")


def _validate_unit_change(
    study: StudyLike, old: Question, answers: str | None, has_new_truth: bool
) -> None:
    respondents = study.journal.state.list_respondents(old.id)
    if answers is None and (respondents or old.id in study.journal.state.consensus):
        existing = format_count(len(respondents), "answer") if respondents else "a consensus"
        raise InputError(
            f"Question {old.id!r} has {existing} in {old.unit}.",
            'Say what becomes of them: answers="convert" with a factor, "keep" if the unit was '
            'only misnamed, or "ask-again".',
        )
    if answers == "ask-again" and old.truth is not None and not has_new_truth:
        raise InputError(
            f"The truth of {old.id!r} is in {old.unit}. Give it in the new unit.",
            "Or clear it with truth=None.",
        )


def _validate_structure_with_question(study: StudyLike, question: Question) -> None:
    """Validate groups, dependence questions and derived quantities as if `question` were saved."""
    questions = study.journal.state.questions | {question.id: question}
    validate_structure(study.journal.state.structure._replace(questions=questions))


def _save_question(
    study: StudyLike, question: Question, answers: events.AnswerPolicy = "", factor: float = 1.0
) -> None:
    study.journal.append_event(events.QuestionSaved.from_question(question, answers, factor))
    if question.background:
        validate_content_size(study.journal.state, [question.background])


def rename_question(study: StudyLike, old: str, new: str) -> None:
    """Change a question's id. Its answers, locks and already sent files follow the new id.

    Args:
        old: The question's current id.
        new: An id that no other question has.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_question("depth", unit="m")
        >>> study.rename_question("depth", "aquifer depth")
        >>> list(study.questions)
        ['aquifer depth']
    """
    new = parse_id(new, "a question")
    with study.journal.transaction() as state:
        if state.require_question(old).id == new:
            return
        if new in state.questions or new in state.derived:
            raise InputError(f"There is already a question or a derived quantity {new!r}.")
        study.journal.append_event(events.ExpertOrQuestionRenamed("question", old, new))


def remove_question(study: StudyLike, id: str) -> None:
    """Remove a question that has no answers, together with its exclusion and locks.

    Args:
        id: The question's id. Use `exclude` for a question that has answers.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_question("depth", unit="m")
        >>> study.remove_question("depth")
        >>> study.questions
        {}
    """
    with study.journal.transaction() as state:
        if state.list_respondents(state.require_question(id).id):
            raise InputError(f"Question {id!r} has answers. Exclude it instead.")
        validate_unreferenced(state.structure, id)
        study.journal.append_event(events.QuestionRemoved(id))


def reorder(study: StudyLike, ids: Iterable[str]) -> None:
    """Change the listed order of the questions.

    Args:
        ids: Every question's id exactly once, in the new order.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_question("depth"), study.add_question("flow")
        >>> study.reorder(["flow", "depth"])
        >>> list(study.questions)
        ['flow', 'depth']
    """
    ids = list(ids)
    with study.journal.transaction() as state:
        if len(ids) != len(state.questions) or set(ids) != set(state.questions):
            raise InputError("A new order must name every question once.")
        study.journal.append_event(events.QuestionsReordered(ids))
