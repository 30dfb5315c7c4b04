"""Former ids and question versions, which let files that were already sent be imported."""

import math
from collections.abc import Callable, Container
from typing import NamedTuple

from elicit_widgets.study.answer import Answer
from elicit_widgets.study.events import AnswerPolicy
from elicit_widgets.study.question import Question

# A revision is the number of events that a study had at a given time.


class RenameLog(NamedTuple):
    """The renames of experts or of questions, as (revision, old id, new id) entries."""

    entries: tuple[tuple[int, str, str], ...] = ()

    def with_rename(self, revision: int, old: str, new: str) -> RenameLog:
        return RenameLog((*self.entries, (revision, old, new)))

    def get_id_after_renames(self, entity_id: str, since: int, until: float = math.inf) -> str:
        """Apply the renames from revision `since` up to `until` (exclusive) to `entity_id`."""
        for revision, old, new in self.entries:
            if since <= revision < until and old == entity_id:
                entity_id = new
        return entity_id

    def get_original_id(self, entity_id: str) -> str:
        """Return the first id that `entity_id` had, which keeps shuffles stable across renames."""
        for _, old, new in reversed(self.entries):
            if new == entity_id:
                entity_id = old
        return entity_id

    def resolve_current_id(self, entity_id: str, current_ids: Container[str]) -> str:
        """Return `entity_id` if it is in `current_ids`, or else its last holder's current id."""
        if entity_id not in current_ids:
            for revision, old, _ in reversed(self.entries):
                if old == entity_id:
                    return self.get_id_after_renames(entity_id, revision)
        return entity_id


class QuestionVersion(NamedTuple):
    """One version of a question in its edit history.

    Attributes:
        since: The revision from which this version applied.
        factor: The multiplier that converts an answer to this version into the current unit,
            or None if the question's meaning has changed since.
    """

    since: int
    question: Question
    factor: float | None = 1.0

    def convert_answer_to_current_unit(self, answer: Answer) -> Answer:
        if self.factor is None or self.factor == 1:
            return answer
        return answer.kind_definition.convert_answer_unit(answer, self.factor)


VersionMatch = tuple[str, QuestionVersion]
"""A question's current id and one of its versions."""


def append_version_and_update_factors(
    versions: tuple[QuestionVersion, ...],
    new: QuestionVersion,
    policy: AnswerPolicy,
    factor: float,
    is_reworded: bool,
) -> tuple[QuestionVersion, ...]:
    """Append `new` to `versions`, updating their conversion factors according to `policy`."""
    if policy == "ask-again" or (policy == "" and is_reworded):
        return (*(old._replace(factor=None) for old in versions), new)
    if policy == "convert":
        return (*(old._replace(factor=old.factor and old.factor * factor) for old in versions), new)
    return (*versions, new)


def find_newest_preferred_version(
    candidates: list[VersionMatch], *predicates: Callable[[QuestionVersion], bool]
) -> VersionMatch | None:
    """Return the newest of `candidates` after filtering by `predicates`, in order of priority.

    A predicate that rejects all remaining candidates is ignored.
    """
    for predicate in predicates:
        candidates = [
            candidate for candidate in candidates if predicate(candidate[1])
        ] or candidates
    return max(candidates, key=lambda candidate: candidate[1].since, default=None)
