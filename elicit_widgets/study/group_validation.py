"""Validation of groups, dependence questions and derived quantities."""

from elicit_widgets.errors import InputError
from elicit_widgets.formatting import format_list, format_number
from elicit_widgets.study.groups import DerivedQuantity, QuestionGroup, StudyStructure
from elicit_widgets.study.question import Question

MAX_GROUP_SIZE = 500
MAX_DEPENDENCE_PAIRS = 1000


def _require_question(structure: StudyStructure, question_id: str, referrer: str) -> Question:
    """Return the question `question_id`, or raise an `InputError` that names its `referrer`."""
    if question_id not in structure.questions:
        raise InputError(f"{referrer} names {question_id!r}, but the study has no such question.")
    return structure.questions[question_id]


def _validate_group_total(
    structure: StudyStructure, group: QuestionGroup, members: list[Question], label: str
) -> None:
    """Raise `InputError` unless `members` are shares that can add up to `group.total`."""
    assert group.total is not None
    if group.total <= 0 or len(members) < 2:
        raise InputError(f"{label} needs a total above 0, and two questions or more to share it.")
    for member in members:
        if member.count:
            raise InputError(f"{label} has a total, so {member.id!r} cannot be a count.")
        if member.sign == "any" and member.bounds[0] is None:
            raise InputError(f"{label} has a total, so {member.id!r} needs a lower bound.")
        member.validate_within_limits("The truth", [member.truth])
    lower_limits, _ = structure.compute_share_limits(group)
    if not sum(lower_limits) < group.total < sum(member.limits[1] for member in members):
        total = format_number(group.total, 15)
        raise InputError(
            f"{label} has bounds that leave its questions no room to add up to {total}."
        )


def _validate_event_tree_parent(
    structure: StudyStructure, group: QuestionGroup, parent_id: str, label: str
) -> None:
    """Raise `InputError` unless `group` can be attached to `parent_id` in an event tree."""
    if not _require_question(structure, parent_id, label).kind_definition.gives_percentiles:
        raise InputError(f"{label} hangs from {parent_id!r}, which has no percentiles.")
    if set(structure.get_event_tree_path(parent_id)) & set(group.questions):
        raise InputError(
            f"{label} cannot hang from {parent_id!r}, which is one of its own branches."
        )
    if invalid_ids := [
        question_id
        for question_id in (parent_id, *group.questions)
        if structure.get_probability_denominator(question_id) is None
    ]:
        raise InputError(
            f"{label} is part of a tree, whose branches are chances. So {format_list(invalid_ids)} "
            f"must "
            "be in a group with a total, be in %, or have bounds of 0 and 1."
        )


def _validate_and_index_group(
    structure: StudyStructure, group: QuestionGroup, group_ids: dict[str, str]
) -> None:
    """Validate `group`, and record its id under each member's id in `group_ids`."""
    label = f"Group {group.id!r}"
    if not 1 <= len(group.questions) <= MAX_GROUP_SIZE:
        raise InputError(f"{label} needs 1 to {MAX_GROUP_SIZE} questions.")
    members = [_require_question(structure, member_id, label) for member_id in group.questions]
    for member in members:
        if member.id in group_ids:
            raise InputError(
                f"Question {member.id!r} is in the group {group_ids[member.id]!r} already."
            )
        group_ids[member.id] = group.id
        if not member.kind_definition.takes_percentiles:
            raise InputError(
                f"{label} holds only questions that ask for percentiles, not {member.id!r}."
            )
        if member.unit != members[0].unit:
            raise InputError(
                f"{label} needs one unit, but {members[0].id!r} and {member.id!r} would differ. "
                f"Edit "
                "the group to change them all."
            )
    if group.total is not None:
        _validate_group_total(structure, group, members, label)
    if group.parent is not None:
        _validate_event_tree_parent(structure, group, group.parent, label)


def _validate_derived_quantity(structure: StudyStructure, derived: DerivedQuantity) -> None:
    label = f"The derived quantity {derived.id!r}"
    if derived.id in structure.questions:
        raise InputError(f"{derived.id!r} cannot be both a question and a derived quantity.")
    if derived.id in structure.list_transitive_inputs(derived.id):
        raise InputError(f"{label} would be worked out from itself.")
    for input_id in derived.inputs:
        if (
            input_id not in structure.derived
            and not _require_question(structure, input_id, label).kind_definition.gives_percentiles
        ):
            raise InputError(f"{label} needs {input_id!r} to be a quantity with percentiles.")


def _validate_dependence_questions(structure: StudyStructure) -> None:
    ids_by_pair: dict[frozenset[str], str] = {}
    for question in structure.questions.values():
        if not any(question.between):
            continue
        label = f"Question {question.id!r}"
        for paired_id in question.between:
            if not _require_question(structure, paired_id, label).kind_definition.gives_percentiles:
                raise InputError(f"{label} needs {paired_id!r} to be a quantity with percentiles.")
        if (
            other_id := ids_by_pair.setdefault(frozenset(question.between), question.id)
        ) != question.id:
            raise InputError(
                f"Questions {other_id!r} and {question.id!r} would ask about the same pair."
            )
    if len(ids_by_pair) > MAX_DEPENDENCE_PAIRS:
        raise InputError(
            f"A study can ask about the dependence of {MAX_DEPENDENCE_PAIRS:,} pairs at most."
        )


def validate_structure(structure: StudyStructure) -> None:
    """Raise `InputError` for any invalid group, derived quantity or dependence in `structure`."""
    structure = structure._replace(questions=structure.get_questions_with_share_ranges())
    group_ids: dict[str, str] = {}
    for group in structure.groups.values():
        _validate_and_index_group(structure, group, group_ids)
    for derived in structure.derived.values():
        _validate_derived_quantity(structure, derived)
    _validate_dependence_questions(structure)


def validate_unreferenced(structure: StudyStructure, quantity_id: str) -> None:
    """Raise `InputError` if a group, derived quantity or question refers to `quantity_id`."""
    if referrers := structure.describe_referrers(quantity_id):
        raise InputError(
            f"{quantity_id!r} is part of {format_list(referrers)}. Change or remove that first."
        )
