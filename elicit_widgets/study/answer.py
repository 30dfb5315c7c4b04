"""The `Answer` record, which is one entry in a study's answer history."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from elicit_widgets.study.kinds import DEFAULT_KIND, KINDS
from elicit_widgets.study.kinds.base import QuestionKind
from elicit_widgets.study.question import Question


class Answer(NamedTuple):
    """One expert's answer to one question, with the conditions under which it was entered.

    Attributes:
        value: A `values.Value` in the format that `kind` defines, or None for a skipped question.
        draft: Whether the answer is incomplete. The previous complete answer stays in effect.
        typed: The raw text of a draft's input fields, if some of them are not valid numbers.
        adopted: Whether the value was initialized from a bias correction.
        cuts, layout: The question's cuts and layout when intervals or bins were presented. `value`
            keeps the order of presentation. For bins, `cuts` also has the two outer edges, with
            None for an open end.
        saw_feedback: Whether the expert had seen feedback on any question.
        after_reveal: Whether the expert had seen this question's truth. If so, it is never
            analysed.
        retired: Whether the question was later replaced ("ask-again"). If so, it is not analysed.
        source: The name of the file that the answer was imported from, or "".
    """

    expert: str
    question: str
    value: Any
    rationale: str = ""
    round: int = 1
    draft: bool = False
    typed: Sequence[str] = ()
    adopted: bool = False
    cuts: tuple[float | None, ...] = ()
    layout: str = ""
    saw_feedback: bool = False
    after_reveal: bool = False
    time: str = ""
    kind: str = DEFAULT_KIND
    retired: bool = False
    source: str = ""

    @property
    def kind_definition(self) -> QuestionKind:
        return KINDS[self.kind]

    @property
    def is_blank(self) -> bool:
        """Whether this is a draft whose input fields are all empty."""
        return self.draft and not self.typed and self.kind_definition.is_answer_empty(self.value)

    def matches_question_format(self, question: Question) -> bool:
        """Return whether this answer has the current kind, cuts and outcome count of `question`."""
        return self.kind_definition.answer_matches_question_format(self, question)

    def find_validation_error(self, question: Question, levels: Sequence[float]) -> str | None:
        """Return why this complete answer is invalid for the current `question`, or None."""
        if not self.matches_question_format(question):
            return "the question's kind or cuts have changed since"
        return question.kind_definition.find_answer_error(self.value, question, levels)
