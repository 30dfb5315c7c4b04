"""The summary of a study's results and their reliability, which opens the dashboard and report."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from elicit_widgets.analysis.fitting.question_result import QuestionResult
from elicit_widgets.formatting import (
    MISSING,
    Table,
    format_count,
    format_list,
    format_ordinal,
    format_percentiles,
    format_quantity,
    round_significant,
)
from elicit_widgets.question_views.intervals.plots import build_interval_targets_table
from elicit_widgets.results import probability_tables, recalibration
from elicit_widgets.results.range_bars import build_range_bars, format_bars_caption
from elicit_widgets.results.results import StudyResults
from elicit_widgets.stats.assessments import find_median_index, to_analysis_scale
from elicit_widgets.stats.correction_methods import METHODS
from elicit_widgets.study.groups import QuestionGroup
from elicit_widgets.study.question import Question
from elicit_widgets.study.state.results import ResultDistributionChoice
from elicit_widgets.ui.plot import BLUE, ORANGE, PURPLE, Axis, Plot, needs_log_axis

_MAX_PLOTS, _MAX_ROWS = 12, 40
_MIN_RELIABLE_SEEDS = 10
_TOTAL_TOLERANCE = 0.05


def _should_use_log_scale(targets: list[QuestionResult]) -> bool:
    values = np.array([target.percentiles for target in targets])
    if all(target.question.log for target in targets):
        return bool(values.min() > 0)
    is_unbounded = any(
        target.question.limits[1] == np.inf and target.question.unit != "%" for target in targets
    )
    return needs_log_axis(values) and (
        is_unbounded or any(target.question.log for target in targets)
    )


def _plot_target_ranges(
    title: str, targets: list[QuestionResult], labels: Mapping[str, str], levels: tuple[float, ...]
) -> Plot:
    values, unit = np.array([target.percentiles for target in targets]), targets[0].question.unit
    comparisons = {
        row: item.recalibration_comparison
        for row, item in enumerate(targets)
        if item.recalibration_comparison
    }
    equal_weight = np.reshape(
        [item.equal_weight for item in comparisons.values()], (-1, len(levels))
    )
    is_log = _should_use_log_scale(targets) and bool((equal_weight > 0).all())
    scale = Question("targets", unit=unit, scale="log" if is_log else "linear")
    values, equal_weight = (
        to_analysis_scale(values, is_log),
        to_analysis_scale(equal_weight, is_log),
    )
    is_consensus = np.array([target.choice.source == "consensus" for target in targets])
    series = [
        bar
        for rows, color, label in (
            (~is_consensus, BLUE, "Result" if comparisons else ""),
            (is_consensus, ORANGE, "Consensus"),
        )
        if rows.any()
        for bar in build_range_bars(values[rows], np.flatnonzero(rows), levels, color, label)
    ]
    row_height = 20 if len(targets) < 16 else 15
    if comparisons:
        offset_rows, row_height = np.array(list(comparisons)) + 0.36, row_height + 9
        series += build_range_bars(equal_weight, offset_rows, levels, PURPLE, "Equal weights")
    extent = np.r_[values, equal_weight]
    return Plot(
        title,
        Axis.from_question(scale, extent.min(), extent.max()),
        Axis.create_row_axis([labels[target.question.id] for target in targets], max_characters=46),
        series,
        format_bars_caption(levels),
        row_height=row_height,
    )


class StudyResultsSummary:
    """The paragraphs, plots and tables that summarize a study's results."""

    def __init__(self, results: StudyResults) -> None:
        self._results, self._state = results, results.state
        self._targets = [
            outcome for outcome in results.list_question_results() if not outcome.question.is_seed
        ]

    @cached_property
    def panel_description(self) -> str:
        results, answered = self._results, self._results.list_answered_questions()
        expert_count = sum(
            any(
                self._state.get_valid_answer(expert, question.id, results.round)
                for question in answered
            )
            for expert in results.experts
        )
        rounds_text = f", in {results.round} rounds" if results.round > 1 else ""
        if results.round < self._state.round:
            rounds_text = f" by the end of round {results.round} of {self._state.round}"
        text = (
            f"{format_count(expert_count, 'expert')} answered "
            f"{format_count(len(answered), 'question')}{rounds_text}."
        )
        if seed_count := sum(question.is_seed for question in answered):
            text += f" The true values of {seed_count} are known, and were used to test them."
        return text

    @cached_property
    def paragraphs(self) -> list[str]:
        """Paragraphs on the panel and its pool, on any recalibration, and on the events."""
        results = self._results
        overview = [
            self.panel_description,
            *(self._describe_pool() if results.has_percentiles else []),
        ]
        if results.consensus_question_ids:
            consensus_captions = format_list(
                (
                    f"“{results.structure.get_caption_with_condition(question_id)}”"
                    for question_id in results.consensus_question_ids
                ),
                12,
            )
            overview.append(
                f"For {consensus_captions}, the result is instead the group's own consensus, which "
                f"no known "
                "value has tested."
            )
        overview += map(self._describe_share_sum_mismatch, results.structure.groups.values())
        changes = self._describe_correction(), recalibration.describe_recalibrated_targets(results)
        events = (
            probability_tables.describe_event_pooling(results),
            probability_tables.describe_pool_brier_score(results),
        )
        paragraphs = (" ".join(filter(None, group)) for group in (overview, changes, events))
        return [paragraph for paragraph in paragraphs if paragraph]

    def _describe_pool(self) -> list[str]:
        results, levels = self._results, self._state.levels
        source = f"the panel's pool ({results.pool.title.lower()})"
        if results.pool.scheme == "equal":
            source = "the equal-weight linear pool of the experts' answers"
        seed_count = results.panel.widely_answered_seed_count
        return [
            f"Each range should have a {levels[-1] - levels[0]:.0%} chance of holding the true "
            f"value, and comes from {source}.",
            recalibration.describe_equal_weight_default(results, seed_count, "seed question"),
            *self._describe_coverage(),
        ]

    def _describe_correction(self) -> str:
        if not (method := self._state.corrected_by):
            return ""
        return f"Every answer was first changed by the {METHODS[method].title} correction."

    def _describe_share_sum_mismatch(self, group: QuestionGroup) -> str:
        """Return a note if the medians of `group` sum to far from its total, otherwise "".

        Samples are scaled to the total, so they then differ from the reported results.
        """
        outcomes, median_index = self._results.result_by_id, find_median_index(self._state.levels)
        if group.total is None or not set(group.questions) <= set(outcomes):
            return ""
        median_sum = sum(
            outcomes[question_id].percentiles[median_index] for question_id in group.questions
        )
        if abs(median_sum / group.total - 1) <= _TOTAL_TOLERANCE:
            return ""
        unit = self._state.questions[group.questions[0]].unit
        return (
            f"The middle values of “{group.heading}” add up to "
            f"{format_quantity(round_significant(median_sum, 3), unit)}, so samples of those "
            f"shares are scaled to "
            f"{format_quantity(group.total, unit)}, and differ from the results here."
        )

    def _describe_coverage(self) -> list[str]:
        """Return sentences that compare the pool's leave-one-out coverage with the experts'."""
        results = self._results
        if (seed_count := len(results.panel.seed_ids)) < 2:
            return ["Its accuracy cannot be tested, since that takes two answered seed questions."]
        held_out, truths = (
            results.predict_held_out_seeds(results.panel),
            results.panel.model.seed_submodel.truths,
        )
        hit_count = int(((held_out[:, 0] <= truths) & (truths <= held_out[:, -1])).sum())
        counts = results.panel.seed_scorer.expert_scores.counts[0]
        sentences = [
            f"With each known value hidden from it in turn, the pool caught {hit_count} of "
            f"{seed_count} "
            "quantities. "
            f"The experts' own ranges caught {counts[:, 1:-1].sum() / counts.sum():.0%}."
        ]
        if seed_count < _MIN_RELIABLE_SEEDS:
            sentences.append("That is too few for a firm test.")
        return sentences

    @cached_property
    def plots(self) -> list[Plot]:
        """A plot for each group, and for each unit among ungrouped targets, largest first."""
        structure, target_sets = (
            self._results.structure,
            dict[tuple[str, str], list[QuestionResult]](),
        )
        for target in self._targets:
            group = structure.find_group_of_question(target.question.id)
            target_sets.setdefault((group.id if group else "", target.question.unit), []).append(
                target
            )
        plots = []
        for (group_id, unit), targets in sorted(
            target_sets.items(), key=lambda item: -len(item[1])
        ):
            title = f"Targets ({unit})" if unit else "Targets"
            labels = {target.question.id: target.question.caption for target in targets}
            if group := structure.groups.get(group_id):
                title = structure.append_parent_condition(group, group.heading)
                labels = structure.build_member_labels(group)
            for start in range(0, len(targets), _MAX_ROWS):
                batch = targets[start : start + _MAX_ROWS]
                plots.append(_plot_target_ranges(title, batch, labels, self._state.levels))
        return plots[:_MAX_PLOTS]

    def _build_targets_table(self) -> Table:
        results = self._results
        has_custom_source = any(
            target.choice != ResultDistributionChoice() for target in self._targets
        )
        rows = [["Target", *map(format_ordinal, self._state.levels), "Unit", "Experts"]]
        rows[0] += ["Result"] if has_custom_source else []
        for outcome in self._targets:
            question = outcome.question
            row = [results.structure.get_caption_with_condition(question.id)]
            row += [*format_percentiles(outcome.percentiles, question.limits), question.unit]
            answers = (
                self._state.get_valid_answer(expert, question.id, results.round)
                for expert in results.experts
            )
            row.append(str(sum(answer is not None for answer in answers)))
            if has_custom_source:
                row.append(
                    outcome.source_title + (f", as {outcome.fit.formula}" if outcome.fit else "")
                )
            rows.append(row)
        rows = recalibration.add_equal_weight_columns(
            rows, [outcome.recalibration_comparison for outcome in self._targets]
        )
        if results.has_percentiles and (classical := results.global_weight_pool):
            rows[0].append("Classical Model")
            percentiles = dict(
                zip(classical.percentiles.index, classical.percentiles.to_numpy(), strict=True)
            )
            for row, outcome in zip(rows[1:], self._targets, strict=True):
                row.append(
                    " / ".join(format_percentiles(percentiles.get(outcome.question.id, ())))
                    or MISSING
                )
        return rows

    def _build_derived_table(self) -> Table:
        joint = self._results.joint
        rows = [["Derived quantity", *map(format_ordinal, self._state.levels), "Unit"]]
        comparisons = []
        for derived in self._state.derived.values():
            if all(
                question_id in self._results.result_by_id
                for question_id in joint.structure.list_input_questions(derived.id)
            ):
                values = np.quantile(
                    joint.get_derived_draws(derived.id)[derived.id], self._state.levels
                )
                rows.append([derived.heading, *format_percentiles(values), derived.unit])
                comparisons.append(
                    recalibration.compare_derived_to_equal_weights(self._results, derived)
                )
        return recalibration.add_equal_weight_columns(rows, comparisons)

    @cached_property
    def tables(self) -> list[Table]:
        tables = [self._build_derived_table()] if self._state.derived else []
        tables += [
            self._build_targets_table(),
            probability_tables.build_event_targets_table(self._results),
        ]
        tables.append(build_interval_targets_table(self._results))
        return [rows for rows in tables if rows[1:]]
