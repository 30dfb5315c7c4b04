"""The Robustness and Validation tabs, whose long analyses run in the background."""

from collections.abc import Callable
from functools import partial

from elicit_widgets.dashboard.components.background_job import BackgroundJob
from elicit_widgets.dashboard.model import DashboardModel
from elicit_widgets.dashboard.tabs.base import BaseResultsTab, compose_columns, compose_table
from elicit_widgets.errors import InputError
from elicit_widgets.formatting import format_count
from elicit_widgets.results.validation import (
    EvaluationReport,
    evaluate_correction_methods,
    evaluate_pooling_methods,
    evaluate_robustness,
)
from elicit_widgets.ui.blocks import Block, HorizontalContainer, Text

AnalysisTask = Callable[[Callable[[float], None]], EvaluationReport]


class BackgroundAnalysisTab(BaseResultsTab):
    """The base class of tabs whose findings are computed by cancellable background jobs."""

    def __init__(self, model: DashboardModel) -> None:
        super().__init__(model)
        self._jobs: dict[str, tuple[object, BackgroundJob[EvaluationReport]]] = {}

    def on_deactivate(self) -> None:
        super().on_deactivate()
        for _, job in self._jobs.values():
            job.cancel()
        self._jobs.clear()

    def build_blocks(self) -> list[Block]:
        self.is_busy = False
        return super().build_blocks()

    def _get_or_start_job(
        self, title: str, parameters: object, task: AnalysisTask
    ) -> BackgroundJob[EvaluationReport]:
        """Return the job for `title`, restarting `task` if the results or `parameters` changed.

        It blocks for up to 80 ms, so that a fast job is returned finished.
        """
        cache_key = self.results, parameters
        if title not in self._jobs or self._jobs[title][0] != cache_key:
            if title in self._jobs:
                self._jobs[title][1].cancel()
            self._jobs[title] = cache_key, BackgroundJob(task)
        job = self._jobs[title][1]
        job.wait(0.08)  # a fast job then needs only one redraw
        return job

    def run_and_compose_analysis(
        self, title: str, controls: list[Block], parameters: object, task: AnalysisTask
    ) -> list[Block]:
        """Run `task` in the background, and build blocks that show its progress or result.

        `title` and `controls` come first. During a chart export, `task` runs synchronously.
        """
        if self._chart_export:
            is_exported = self._chart_export.figure_id.startswith(title)
            return self.compose_charts(title, task(lambda _: None).plots) if is_exported else []
        job = self._get_or_start_job(title, parameters, task)
        outcome, heading = job.outcome, Text(title, "heading")
        if outcome is None:
            self.is_busy = True
            stop = self.create_button(f"stop {title}", "Stop", job.cancel)
            return [
                heading,
                HorizontalContainer(title, [*controls, stop]),
                Text(f"Working… {job.progress:.0%}"),
            ]
        if isinstance(outcome, InputError):
            return [heading, HorizontalContainer(title, controls), Text(outcome.message)]
        if isinstance(outcome, Exception):
            raise outcome
        charts = compose_columns(
            f"charts {title}", *([chart] for chart in self.compose_charts(title, outcome.plots))
        )
        return [
            heading,
            HorizontalContainer(title, controls),
            Text(outcome.summary),
            charts,
            *compose_table(outcome.table),
        ]

    def compose_option_menu(
        self, id: str, label: str, options: dict[str, str]
    ) -> tuple[str, Block]:
        """Return the selected key of `options`, by default the first, and the menu block."""
        if self.unsaved_text.get(id) not in options:
            self.unsaved_text.pop(id, None)
        default = next(iter(options))
        return self.unsaved_text.get(id, default), self.create_menu(id, label, options, default)


class RobustnessTab(BackgroundAnalysisTab):
    """Shows how the pool changes when seed questions or experts are left out."""

    def compose_body(self) -> list[Block]:
        kind, kind_menu = self.compose_option_menu(
            "kind", "Leave out", {"questions": "seed questions", "experts": "experts"}
        )
        max_omitted, size_menu = self.compose_option_menu(
            "most", "At a time, up to", {size: size for size in "1234"}
        )
        task = partial(evaluate_robustness, self.results, kind, int(max_omitted))
        return self.run_and_compose_analysis(
            "Does the pool hang on a few?", [kind_menu, size_menu], (kind, max_omitted), task
        )


class CrossValidationTab(BackgroundAnalysisTab):
    """Compares pooling methods and corrections by out-of-sample validation."""

    def compose_body(self) -> list[Block]:
        results = self.results
        sizes = {
            str(n): format_count(n, "seed") for n in range(len(results.panel.seed_ids) - 2, 0, -1)
        }
        training_size, training_menu = self.compose_option_menu(
            "train", "Learn the weights from", {"0": "all seeds but one"} | sizes
        )
        expert_options = {"": "all experts"} | {
            expert_id: expert_id for expert_id in results.experts
        }
        expert, expert_menu = self.compose_option_menu("expert", "For", expert_options)
        pools_task = partial(evaluate_pooling_methods, results, int(training_size) or None)
        corrections_task = partial(evaluate_correction_methods, results, expert)
        return [
            *self.run_and_compose_analysis(
                "Which weights predict best?", [training_menu], training_size, pools_task
            ),
            *self.run_and_compose_analysis(
                "Which correction helps these experts?", [expert_menu], expert, corrections_task
            ),
        ]
