"""Correction of every expert's answers, returned as a table or as a new study."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd

from elicit_widgets.analysis.correction.correction import IMPLAUSIBLE_MESSAGE, Correction
from elicit_widgets.analysis.correction.seed_record import (
    ExpertSeedAnswers,
    build_assessments,
    get_uncorrected_seed_percentiles,
)
from elicit_widgets.analysis.point_masses import has_tie
from elicit_widgets.errors import CorrectionNote, InputError
from elicit_widgets.formatting import format_count, format_list
from elicit_widgets.study.answer import Answer
from elicit_widgets.study.argument_checks import with_argument_validation
from elicit_widgets.study.state.state import StudyState
from elicit_widgets.study.study import Study


class CorrectedAnswer(NamedTuple):
    """An answer and its corrected percentiles.

    Attributes:
        original: The answer as the expert gave it.
        values: The corrected percentiles, in the question's unit.
        provenance: A description of the seed answers that the correction was fitted to.
        is_implausible: Whether `values` are too far from the original to be credible.
    """

    original: Answer
    values: tuple[float, ...]
    provenance: str
    is_implausible: bool = False


class PanelCorrections:
    """The corrections of all valid percentile answers of the included experts and questions.

    Args:
        in_sample: Whether a seed's correction is also fitted to that seed's own truth.

    Attributes:
        fit_errors: By expert id, why the method has no solution. Their answers stay unchanged.
    """

    def __init__(
        self, state: StudyState, method: str, round: int | None, *, in_sample: bool
    ) -> None:
        self.state, self.method, self.in_sample = state, method, in_sample
        self.round = state.validate_round_or_get_latest(round)
        self.answers: list[CorrectedAnswer] = []
        self.fit_errors: dict[str, str] = {}
        question_ids = [
            item.id
            for item in state.list_included_questions()
            if item.kind_definition.gives_percentiles
        ]
        for expert in state.list_included_experts():
            answers = [
                item
                for question_id in question_ids
                if (item := state.get_valid_answer(expert, question_id, self.round))
            ]
            if answers:
                self.answers += self._correct_expert_answers(expert, answers)

    def _correct_expert_answers(self, expert: str, answers: list[Answer]) -> list[CorrectedAnswer]:
        state = self.state
        percentiles = [
            state.compute_percentiles(answer.question, answer.value) for answer in answers
        ]
        seeds = ExpertSeedAnswers.from_percentiles(
            state, get_uncorrected_seed_percentiles(state, expert, self.round)
        )
        try:
            fit = Correction(self.method, seeds.assessments, seeds.truths)
        except InputError as error:
            self.fit_errors[expert] = str(error)
            return [
                CorrectedAnswer(*pair, "none: no solution")
                for pair in zip(answers, percentiles, strict=True)
            ]

        questions = [state.questions[answer.question] for answer in answers]
        assessments = build_assessments(questions, percentiles, state.levels)
        corrected = fit.adjust_assessments(assessments)
        values, implausible = (
            corrected.get_values_in_user_units(),
            fit.model.flag_implausible_corrections(assessments, corrected),
        )
        if seeds.questions and not self.in_sample:
            held_out, _ = fit.leave_one_out_result
            rows = [questions.index(question) for question in seeds.questions]
            values[rows] = held_out.get_values_in_user_units()
            implausible[rows] = fit.model.flag_implausible_corrections(seeds.assessments, held_out)

        provenance = "the typical expert's: they answered no seeds"
        if seeds.questions:
            provenance = f"their own {format_count(len(seeds.questions), 'seed')}"
        results = []
        for answer, original, row, is_implausible in zip(
            answers, percentiles, values.tolist(), implausible.tolist(), strict=True
        ):
            if answer.adopted:
                results.append(CorrectedAnswer(answer, original, "none: already adopted"))
            elif has_tie(original):
                results.append(
                    CorrectedAnswer(
                        answer, original, "none: a tie is a mass, which is not corrected"
                    )
                )
            else:
                results.append(CorrectedAnswer(answer, tuple(row), provenance, is_implausible))
        return results

    @property
    def double_correction_warning(self) -> str:
        """A warning if the study's answers were already corrected, or an empty string."""
        if not self.state.corrected_by:
            return ""
        return "These answers had been corrected already, and are now corrected twice."

    def list_warnings(self, display_names: dict[str, str] | None = None) -> list[str]:
        """Return warnings about the corrections.

        `display_names` maps expert ids to their labels.
        """
        display_names = display_names or {expert: expert for expert in self.state.experts}
        notes = [
            f"The answers of {display_names[expert]} stay as stated. {reason}"
            for expert, reason in self.fit_errors.items()
        ]
        if self.double_correction_warning:
            notes.append(self.double_correction_warning)
        if tie_count := sum(has_tie(answer.values) for answer in self.answers):
            notes.append(
                f"A tie is a mass, which is not corrected: {format_count(tie_count, 'answer')} as "
                f"stated."
            )
        implausible = [answer.original for answer in self.answers if answer.is_implausible]
        if implausible:
            labels = sorted(
                f"{display_names[answer.expert]} on {answer.question}" for answer in implausible
            )
            notes.append(
                f"For {format_count(len(labels), 'answer')}, {IMPLAUSIBLE_MESSAGE}: "
                f"{format_list(labels)}."
            )
        return notes

    def to_dataframe(self) -> pd.DataFrame:
        """Return the corrected percentiles, with a row per (expert, question)."""
        keys = [(answer.original.expert, answer.original.question) for answer in self.answers]
        index = pd.MultiIndex.from_tuples(keys, names=["expert", "question"])
        values = np.reshape(
            [answer.values for answer in self.answers], (-1, len(self.state.levels))
        )
        table = pd.DataFrame(values, index=index, columns=list(self.state.levels))
        table.attrs["correction"] = self.method
        return table

    def to_study(self) -> Study:
        """Return a single-round study of the corrected answers, with other kinds of answer
        unchanged.
        """
        state = self.state
        values = {
            (item.original.expert, item.original.question): item.values for item in self.answers
        }
        study = Study.create_for_corrected_answers(state, self.method)
        with study.transaction():
            for answer in state.iter_effective_answers(self.round):
                if value := values.get((answer.expert, answer.question)):
                    study.record_unvalidated_answer(
                        Answer(answer.expert, answer.question, value, answer.rationale)
                    )
                else:
                    study.record_unvalidated_answer(answer._replace(round=1))
        return study


@with_argument_validation
def correct(study: Study, *, method: str | None = None, round: int | None = None) -> pd.DataFrame:
    """Correct each expert's percentiles with a model fitted to all their seed answers.

    An implausible result emits a `CorrectionNote` warning.

    Args:
        study: The study to correct. It is not modified.
        method: A method from docs/correction.md. Defaults to the study's setting.
        round: The round to analyse. Defaults to the latest.

    Returns:
        A table in the format of `study.percentiles()`. Adopted and tied answers are unchanged.
        Excluded and out-of-bounds answers are omitted.

    References:
        V. R. Prava, doctoral thesis, Johns Hopkins University, chapters 3 and 4.

    Examples:
        >>> import elicit_widgets as ew
        >>> ew.correct(ew.space_debris()).shape
        (26, 3)
    """
    state = study.get_current_state()
    method = state.settings.with_changes(method=method).method
    panel = PanelCorrections(state, method, round, in_sample=True)
    if panel.fit_errors:
        raise InputError(
            " ".join(
                f"Expert {expert_id}: {reason}" for expert_id, reason in panel.fit_errors.items()
            )
        )
    for note in panel.list_warnings():
        warnings.warn(note, CorrectionNote, stacklevel=3)
    return panel.to_dataframe()


@with_argument_validation
def corrected(
    study: Study, method: str | None = None, *, in_sample: bool = False, round: int | None = None
) -> Study:
    """Return a copy of `study` with corrected percentiles, which any analysis accepts.

    Each seed is corrected with the expert's other seeds, so that its scores are out of sample. If
    the method has no solution for an expert, their answers are unchanged. That case and any
    implausible result are reported in the study's `notes` and as `CorrectionNote` warnings.

    Args:
        study: The study to correct. It is not modified.
        method: A method from docs/correction.md. Defaults to the study's setting.
        in_sample: Correct the seeds with all seeds, as `correct` does. This inflates the scores.
        round: The round to analyse. Defaults to the latest.

    Returns:
        An in-memory study with the same questions, truths, exclusions and settings.

    References:
        V. R. Prava, doctoral thesis, Johns Hopkins University, chapters 3 and 4.

    Examples:
        >>> import elicit_widgets as ew
        >>> bool(ew.score(ew.corrected(ew.space_debris())).calibration.iloc[0] > 0.01)
        True
    """
    state = study.get_current_state()
    method = state.settings.with_changes(method=method).method
    panel = PanelCorrections(state, method, round, in_sample=in_sample)
    result = panel.to_study()
    result.configure(title=f"{study.title} ({method} correction)", show_corrected=False)
    result.notes = panel.list_warnings()
    for note in result.notes:
        warnings.warn(note, CorrectionNote, stacklevel=3)
    return result
