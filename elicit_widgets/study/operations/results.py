"""Study operations that record the consensus and select each question's result."""

from collections.abc import Sequence
from typing import Any

from elicit_widgets.errors import InputError, validate_choice
from elicit_widgets.study import events
from elicit_widgets.study.content_limits import validate_content_size
from elicit_widgets.study.family_names import parse_family_name
from elicit_widgets.study.kinds import DEFAULT_KIND, KINDS
from elicit_widgets.study.operations.protocol import StudyLike
from elicit_widgets.study.state.results import RESULT_SOURCES
from elicit_widgets.study.values import parse_text


def set_consensus(
    study: StudyLike,
    question: str,
    percentiles: Sequence[float] | None,
    *,
    minutes: str | None = None,
) -> None:
    """Record the group's consensus judgement, which is never pooled or scored like an expert's.

    Args:
        question: The question's id.
        percentiles: One value per study level, or None to remove the consensus.
        minutes: How the group reached it, for the report. By default the previous minutes are
            kept. An anonymous report includes them once they are released.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_question("depth", unit="m")
        >>> study.set_consensus("depth", (4, 11, 35), minutes="Agreed after one discussion.")
    """
    with study.journal.transaction() as state:
        definition, kind = state.require_question(question), KINDS[DEFAULT_KIND]
        if not definition.kind_definition.is_quantity:
            raise InputError(f"A consensus is percentiles, and {question!r} is no quantity.")
        values: Any = None
        if percentiles is not None:
            values = kind.parse_answer_value(percentiles, definition, state.levels)
            if kind.is_answer_incomplete(values):
                raise InputError("A consensus needs every percentile.")
            if error := kind.find_answer_error(values, definition, state.levels):
                raise InputError(f"In the consensus on {question!r}, {error}.")
        if minutes is None and question in state.consensus:
            minutes = state.consensus[question].rationale
        study.journal.append_event(
            events.ConsensusSet(question, values, parse_text(minutes, "The minutes"))
        )


def choose_result(
    study: StudyLike, question: str, source: str | None = None, *, family: str | None = None
) -> None:
    """Select the distribution that is a question's result in the report, results and samples.

    Args:
        question: The question's id.
        source: "pool", "consensus", or "fitted-pool" for the linear pool of the experts' fitted
            distributions. None leaves the source unchanged.
        family: As for `fit_distribution`, or "" for the source itself. The family is refitted
            whenever the answers change. None leaves the family unchanged.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_question("depth", unit="m")
        >>> _ = study.answer("E1", "depth", (3, 10, 40))
        >>> study.choose_result("depth", "pool", family="lognormal")
    """
    with study.journal.transaction() as state:
        previous = state.get_result_choice(state.require_question(question).id)
        source = previous.source if source is None else source
        validate_choice("source", source, RESULT_SOURCES)
        if source == "consensus" and not state.get_valid_consensus(question):
            raise InputError(f"Question {question!r} has no consensus yet.")
        family = previous.family if family is None else family and parse_family_name(family)
        study.journal.append_event(events.ResultDistributionChosen(question, source, family))


def set_comment(study: StudyLike, question: str, comment: str) -> None:
    """Set the facilitator's report comment on a question's result. Experts do not see it.

    Args:
        question: The question's id.
        comment: The comment in Markdown, or "" for none.

    Examples:
        >>> import elicit_widgets as ew
        >>> study = ew.Study()
        >>> _ = study.add_question("depth", unit="m")
        >>> study.set_comment("depth", "The upper tail drives the design.")
    """
    with study.journal.transaction() as state:
        comment = parse_text(comment, "The comment")
        study.journal.append_event(
            events.ReportCommentSaved(state.require_question(question).id, comment)
        )
        validate_content_size(state, [comment])
