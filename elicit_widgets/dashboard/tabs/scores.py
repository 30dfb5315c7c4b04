"""The Scores tab, which ranks the experts by weight."""

from elicit_widgets.dashboard.tabs.base import BaseResultsTab, compose_columns, compose_table
from elicit_widgets.errors import InputError
from elicit_widgets.formatting import format_list
from elicit_widgets.results import panel_tables, probability_tables
from elicit_widgets.ui.blocks import Block, Text


class ExpertScoresTab(BaseResultsTab):
    """Shows the experts' scores and weights, with the detailed tables collapsed."""

    def compose_body(self) -> list[Block]:
        results = self.results
        blocks = (
            self._compose_percentile_scores()
            if results.has_percentiles and results.panel.seed_ids
            else []
        )
        if rows := probability_tables.build_probability_score_table(results):
            blocks += [
                Text("Chances", "heading"),
                *compose_table(rows),
                Text(probability_tables.describe_pool_brier_score(results)),
            ]
            blocks.append(Text(probability_tables.SCORES_EXPLANATION, "quiet"))
        if not blocks:
            raise InputError("No answered question has a true value yet, so nobody is scored.")
        if excluded := list(results.state.excluded["expert"]):
            blocks.append(Text(f"Excluded, and so not scored: {format_list(excluded)}.", "quiet"))
        return blocks

    def _compose_percentile_scores(self) -> list[Block]:
        results = self.results
        ranking = compose_table(panel_tables.build_expert_ranking_table(results))
        ranking.append(Text(panel_tables.format_ranking_caption(results), "quiet"))
        return [
            *(Text(warning, "warning") for warning in results.list_warnings()),
            compose_columns(
                "ranking",
                ranking,
                self.compose_charts("weights", [panel_tables.build_weight_plot(results)]),
            ),
            self.create_collapsible(
                "specialist",
                "Calibration, information and the pools' own scores",
                self._compose_detailed_scores,
            ),
        ]

    def _compose_detailed_scores(self) -> list[Block]:
        results = self.results
        return [
            *compose_table(panel_tables.build_classical_score_table(results)),
            Text(panel_tables.SCORES_EXPLANATION, "quiet"),
            *compose_table(panel_tables.build_pool_score_table(results)),
            Text(panel_tables.format_in_sample_caveat(results), "quiet"),
            *compose_table(panel_tables.build_error_correlation_table(results)),
        ]
