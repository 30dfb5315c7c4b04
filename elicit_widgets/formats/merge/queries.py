"""The queries that a merge raises, each with the keyword arguments that would settle it."""

from collections.abc import Iterable, Sequence
from itertools import starmap
from typing import Any, NamedTuple

from elicit_widgets.formats.import_choices import format_keyword
from elicit_widgets.study.state.import_history import AnswerKey


class MergeQuery(NamedTuple):
    """An ambiguity that a merge did not resolve.

    Attributes:
        choices: The keyword arguments of `merge` for each possible reply, by its description.
    """

    message: str
    choices: dict[str, dict[str, Any]]

    def format_lines(self) -> list[str]:
        return [
            self.message,
            *(
                f"  {label}: {', '.join(starmap(format_keyword, arguments.items()))}"
                for label, arguments in self.choices.items()
            ),
        ]


def build_question_query(heading: str, candidate_ids: Iterable[str], can_add: bool) -> MergeQuery:
    choices: dict[str, dict[str, Any]] = {
        f"If it is {question_id}": {"questions": {heading: question_id}}
        for question_id in candidate_ids
    }
    if can_add:
        choices["If it is a new question"] = {"add_questions": [heading]}
    return MergeQuery(f"Which question is {heading!r}?", choices)


def build_expert_query(name: str, similar_ids: Iterable[str]) -> MergeQuery:
    choices = {f"If it is {other}": {"experts": {name: other}} for other in similar_ids}
    choices["If it is a new expert, as assumed"] = {"experts": {name: name}}
    return MergeQuery(f"Who is {name!r}?", choices)


def build_unit_query(heading: str, file_name: str, units: Iterable[str]) -> MergeQuery:
    choices = {f"If the unit is {unit}": {"units": {heading: unit}} for unit in units}
    return MergeQuery(f"Which unit does {file_name} use for {heading!r}?", choices)


def build_newer_file_query(file_names: Sequence[str], known_order: Sequence[str]) -> MergeQuery:
    """Build the query for two `file_names`. `known_order` is the current value of `newer`."""
    choices = {f"If it is {name}": {"newer": [*known_order, name]} for name in file_names}
    return MergeQuery("Which is newer, {} or {}?".format(*file_names), choices)


def build_conflict_query(pair: AnswerKey, file_name: str) -> MergeQuery:
    message = f"Should {file_name} replace the study's answer of {pair[0]} to {pair[1]!r}?"
    return MergeQuery(message, {"If it should": {"take": [pair]}})
