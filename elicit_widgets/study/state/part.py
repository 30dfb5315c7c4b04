"""The interface of every part of `StudyState`, and the changes that all parts receive."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self

from elicit_widgets.study import events
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.question import Question

AnswerRewrite = Callable[[Answer], Answer]
_CONTAINER_TYPES = (dict, list, set)


class IdRename(NamedTuple):
    """The change of an expert's or a question's id from `old` to `new`, at `revision`."""

    revision: int
    old: str
    new: str

    def map_id(self, entity_id: str) -> str:
        return self.new if entity_id == self.old else entity_id

    def map_answer_expert(self, answer: Answer) -> Answer:
        return answer._replace(expert=self.new) if answer.expert == self.old else answer

    def map_answer_question(self, answer: Answer) -> Answer:
        return answer._replace(question=self.new) if answer.question == self.old else answer

    def map_keys[T](self, mapping: dict[str, T]) -> dict[str, T]:
        """Return `mapping` with the key `old` renamed to `new`, keeping the order."""
        _, old, new = self
        return {new if key == old else key: value for key, value in mapping.items()}


class QuestionEdit(NamedTuple):
    """The replacement of the question `old` by `new`, which has the same id, at `revision`.

    Attributes:
        old: The previous version, or None if the question is being added.
        policy: What happens to the existing answers. It is "" if `old` is None.
        factor: The multiplier for existing answers if `policy` is "convert".
    """

    revision: int
    old: Question | None
    new: Question
    policy: events.AnswerPolicy
    factor: float


def _copy_containers(value: Any) -> Any:
    """Copy the nested dicts, lists and sets in `value`, sharing all other objects.

    Containers must be homogeneous, because the first item determines whether one is nested.
    """
    if type(value) is dict:
        if type(next(iter(value.values()), None)) in _CONTAINER_TYPES:
            return {key: _copy_containers(item) for key, item in value.items()}
    elif type(value) is list:
        if value and type(value[0]) in _CONTAINER_TYPES:
            return [_copy_containers(item) for item in value]
    elif type(value) is not set:
        return value
    return value.copy()


class StudyStatePart(ABC):
    """One topic's data in a `StudyState`, with the code that updates and queries it.

    A part modifies only its own data, and may read the parts that its constructor receives. The
    rename and removal methods are abstract, so that no part can omit one by accident.

    Attributes:
        event_types: The events that `StudyState` passes to `apply_event`.
    """

    event_types: ClassVar[tuple[type[events.StudyEvent], ...]] = ()

    def apply_event(self, event: events.StudyEvent, time: str, revision: int) -> None:
        """Apply `event`, one of `event_types`, which was recorded at `time` and `revision`."""
        raise NotImplementedError

    def handle_new_expert(self, expert_id: str) -> None:
        """Handle the first event that refers to `expert_id`. By default, do nothing."""
        return

    def handle_question_edit(self, edit: QuestionEdit) -> None:
        """Handle an added or edited question. By default, do nothing."""
        return

    @abstractmethod
    def handle_expert_rename(self, rename: IdRename) -> None:
        """Replace the expert id `rename.old` by `rename.new`."""

    @abstractmethod
    def handle_question_rename(self, rename: IdRename) -> None:
        """Replace the question id `rename.old` by `rename.new`."""

    @abstractmethod
    def handle_expert_removal(self, removal: events.ExpertRemoved, revision: int) -> None:
        """Delete the data that must not outlast the expert `removal.id`."""

    @abstractmethod
    def handle_question_removal(self, question_id: str) -> None:
        """Delete the data that must not outlast the question `question_id`."""

    def copy_from(self, source: Self) -> None:
        """Replace this part's data by a copy of the data of `source`, keeping its dependencies."""
        for name, value in vars(source).items():
            if type(value) in _CONTAINER_TYPES:
                setattr(self, name, _copy_containers(value))
            elif StudyStatePart not in type(value).__mro__:  # isinstance is slow for an ABC
                setattr(self, name, value)


class StatePartWithAnswers(StudyStatePart):
    """A part that holds `Answer` objects, and applies each change to them by rewriting them."""

    @abstractmethod
    def rewrite_answers(self, rewrite: AnswerRewrite) -> None:
        """Replace each answer with `rewrite(answer)`, and take retired answers out of effect."""

    def handle_question_edit(self, edit: QuestionEdit) -> None:
        if edit.policy == "convert":
            self.rewrite_answers(
                lambda answer: (
                    answer.kind_definition.convert_answer_unit(answer, edit.factor)
                    if answer.question == edit.new.id
                    else answer
                )
            )
        elif edit.policy == "ask-again":
            self._retire_answers(lambda answer: answer.question == edit.new.id)

    def handle_expert_rename(self, rename: IdRename) -> None:
        self.rewrite_answers(rename.map_answer_expert)

    def handle_question_rename(self, rename: IdRename) -> None:
        self.rewrite_answers(rename.map_answer_question)

    def handle_expert_removal(self, removal: events.ExpertRemoved, revision: int) -> None:
        self._retire_answers(lambda answer: answer.expert == removal.id)

    def handle_question_removal(self, question_id: str) -> None:
        self._retire_answers(lambda answer: answer.question == question_id)

    def _retire_answers(self, predicate: Callable[[Answer], bool]) -> None:
        self.rewrite_answers(
            lambda answer: answer._replace(retired=True) if predicate(answer) else answer
        )
