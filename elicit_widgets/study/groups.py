"""Question groups, derived quantities, and queries on the relations between them."""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec
from msgspec import field

from elicit_widgets.study.kinds.fields import UNBOUNDED
from elicit_widgets.study.question import Question
from elicit_widgets.study.values import Finite


class QuestionGroup(msgspec.Struct, frozen=True, omit_defaults=True):
    """A set of questions that are asked in one table. `Study.add_group` documents the fields.

    Attributes:
        cells: For a grid, the (row, column) of each question.
        wording: For a grid, the question text template with its placeholders.
    """

    id: str = field(name="id")
    questions: tuple[str, ...] = field(name="questions")
    title: str = field(name="title", default="")
    total: Finite | None = field(name="total", default=None)
    parent: str | None = field(name="parent", default=None)
    cells: tuple[tuple[str, str], ...] = field(name="cells", default=())
    wording: str = field(name="wording", default="")

    @property
    def heading(self) -> str:
        return self.title or self.id


class DerivedQuantity(msgspec.Struct, frozen=True, omit_defaults=True):
    """A weighted sum or a product of quantities. `Study.add_derived` documents the fields."""

    id: str = field(name="id")
    add: dict[str, Finite] = field(name="add", default_factory=dict)
    multiply: tuple[str, ...] = field(name="multiply", default=())
    factor: Finite = field(name="factor", default=1.0)
    title: str = field(name="title", default="")
    unit: str = field(name="unit", default="")

    @property
    def inputs(self) -> list[str]:
        return list(dict.fromkeys([*self.add, *self.multiply]))

    @property
    def heading(self) -> str:
        return self.title or self.id


class StudyStructure(NamedTuple):
    """A study's questions, groups and derived quantities, with queries on their relations."""

    questions: Mapping[str, Question]
    groups: Mapping[str, QuestionGroup]
    derived: Mapping[str, DerivedQuantity]

    @property
    def has_related_questions(self) -> bool:
        """Whether the study has a group, a derived quantity or a dependence question."""
        has_dependence = any(any(question.between) for question in self.questions.values())
        return bool(self.groups or self.derived or has_dependence)

    def find_group_of_question(self, question_id: str) -> QuestionGroup | None:
        return next(
            (group for group in self.groups.values() if question_id in group.questions), None
        )

    def is_grid_cell(self, question_id: str) -> bool:
        """Return whether a grid template generated the text and title of `question_id`."""
        group = self.find_group_of_question(question_id)
        return group is not None and bool(group.wording)

    def list_event_tree_children(self, question_id: str) -> list[str]:
        """Return the ids of the questions whose event tree parent is `question_id`."""
        return [
            child_id
            for group in self.groups.values()
            if group.parent == question_id
            for child_id in group.questions
        ]

    def get_event_tree_path(self, question_id: str) -> list[str]:
        """Return the question ids from the tree's root to `question_id`, stopping at a cycle."""
        path = [question_id]
        while (
            (group := self.find_group_of_question(path[0]))
            and group.parent
            and group.parent not in path
        ):
            path.insert(0, group.parent)
        return path

    def list_event_tree_roots(self) -> list[list[str]]:
        """Return the ids of the top-level questions of each event tree."""
        roots = [
            self.get_event_tree_path(child_group.parent)[0]
            for child_group in self.groups.values()
            if child_group.parent
        ]
        top_levels = (
            group.questions if (group := self.find_group_of_question(root)) else (root,)
            for root in roots
        )
        return [list(root_ids) for root_ids in dict.fromkeys(top_levels)]

    def traverse_event_tree(self, root_ids: list[str], depth: int = 0) -> list[tuple[str, int]]:
        """Return (question id, depth) for `root_ids` and their descendants, depth first."""
        nodes = []
        for question_id in root_ids:
            nodes += [
                (question_id, depth),
                *self.traverse_event_tree(self.list_event_tree_children(question_id), depth + 1),
            ]
        return nodes

    def get_probability_denominator(self, question_id: str) -> float | None:
        """Return the value of `question_id` that means probability 1, such as 100, or None."""
        question, group = self.questions[question_id], self.find_group_of_question(question_id)
        if group and group.total is not None:
            return group.total
        if question.unit == "%":
            return 100.0
        return question.limits[1] if question.limits in ((0, 1), (0, 100)) else None

    def get_questions_with_share_ranges(self) -> dict[str, Question]:
        """Return the questions by id, each limited to the range that its group's total allows."""
        ranges: dict[str, tuple[float, float]] = {}
        for group in self.groups.values():
            if group.total is not None:
                shares = filter(None, map(self.questions.get, group.questions))
                negative_limits = {
                    question.id: min(question.bounds[0] or 0.0, 0.0) for question in shares
                }
                maximum = group.total - sum(negative_limits.values())
                ranges |= {
                    question_id: (0.0, maximum + lower_limit)
                    for question_id, lower_limit in negative_limits.items()
                }
        return {
            question_id: question.with_share_range(ranges.get(question_id, UNBOUNDED))
            for question_id, question in self.questions.items()
        }

    def compute_share_limits(self, group: QuestionGroup) -> tuple[list[float], list[float]]:
        """Return the lower and the upper limits of the members of `group`, given its total."""
        assert group.total is not None
        limits = [self.questions[question_id].limits for question_id in group.questions]
        lows = [low for low, _ in limits]
        remainder = group.total - sum(lows)
        return lows, [
            min(high, low + remainder) for low, (_, high) in zip(lows, limits, strict=True)
        ]

    def build_member_labels(self, group: QuestionGroup) -> dict[str, str]:
        """Return a short label per question id in `group`, without the titles' common prefix."""
        if group.cells:
            names = [", ".join(filter(None, cell)) for cell in group.cells]
            return dict(zip(group.questions, names, strict=True))
        members = [self.questions[question_id] for question_id in group.questions]
        names = [
            member.title or (member.text if 0 < len(member.text) <= 40 else member.id)
            for member in members
        ]
        clauses = [name.split(", ") for name in names]
        while len(clauses) > 1 and all(
            len(parts) > 1 and parts[0] == clauses[0][0] for parts in clauses
        ):
            clauses = [parts[1:] for parts in clauses]
        labels = [", ".join(parts) for parts in clauses]
        return dict(zip(group.questions, labels, strict=True))

    def get_title_or_id(self, quantity_id: str) -> str:
        """Return the title of the question or derived quantity `quantity_id`, or else its id."""
        if quantity_id in self.derived:
            return self.derived[quantity_id].heading
        return self.questions[quantity_id].title or quantity_id

    def append_parent_condition(self, group: QuestionGroup | None, text: str) -> str:
        """Append "(given: parent)" to `text` if `group` is conditional on an event tree parent."""
        if group is None or group.parent is None:
            return text
        parent = self.questions[group.parent]
        return f"{text} (given: {parent.title or parent.wording})"

    def get_wording_with_condition(self, question_id: str) -> str:
        """Return the wording of `question_id` with any condition, for display outside its group."""
        return self.append_parent_condition(
            self.find_group_of_question(question_id), self.questions[question_id].wording
        )

    def get_caption_with_condition(self, question_id: str) -> str:
        """Return the caption of `question_id` for a results row or heading, with any condition.

        A grid cell uses its wording, because its title names only its row and column.
        """
        question = self.questions[question_id]
        text = question.wording if self.is_grid_cell(question_id) else question.caption
        return self.append_parent_condition(self.find_group_of_question(question_id), text)

    def list_input_questions(self, derived_id: str) -> list[str]:
        """Return the ids of the questions that `derived_id` depends on, directly or indirectly."""
        return [
            input_id
            for input_id in self.list_transitive_inputs(derived_id)
            if input_id not in self.derived
        ]

    def list_transitive_inputs(self, derived_id: str) -> list[str]:
        """Return the ids of all direct and indirect inputs of `derived_id`.

        They include `derived_id` itself if it is part of a cycle.
        """
        input_ids = self.derived[derived_id].inputs
        for input_id in input_ids:
            if input_id in self.derived:
                input_ids += [
                    nested_id
                    for nested_id in self.derived[input_id].inputs
                    if nested_id not in input_ids
                ]
        return input_ids

    def list_derived_in_dependency_order(self) -> list[DerivedQuantity]:
        """Return the derived quantities in topological order, each after its inputs."""
        return sorted(
            self.derived.values(), key=lambda derived: len(self.list_transitive_inputs(derived.id))
        )

    def describe_referrers(self, quantity_id: str) -> list[str]:
        """Describe each group, derived quantity and question that refers to `quantity_id`."""
        groups = (
            group
            for group in self.groups.values()
            if quantity_id in (*group.questions, group.parent)
        )
        return [
            *(f"the group {group.id!r}" for group in groups),
            *(
                f"the derived quantity {derived.id!r}"
                for derived in self.derived.values()
                if quantity_id in derived.inputs
            ),
            *(
                f"the question {question.id!r}"
                for question in self.questions.values()
                if quantity_id in question.between
            ),
        ]
