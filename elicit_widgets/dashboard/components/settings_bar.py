"""The controls for the study's analysis settings."""

from functools import partial

from elicit_widgets.analysis.pools import POOLING_METHODS
from elicit_widgets.dashboard.model import DashboardModel
from elicit_widgets.errors import InputError
from elicit_widgets.formats.tables.cells import cell_to_text
from elicit_widgets.formatting import format_number
from elicit_widgets.stats.classical import needs_tail_extension
from elicit_widgets.stats.correction_methods import METHODS
from elicit_widgets.study.settings import AUTO_WEIGHTS, DEFAULT_OVERSHOOT, POOLING_METHOD_NAMES
from elicit_widgets.ui.blocks import Block, HorizontalContainer, StyledContainer, Text
from elicit_widgets.ui.form_page import FormPage

_NUMBER_LABELS = {"alpha": "Cut-off α", "overshoot": "Overshoot", "power": "Calibration power"}


class AnalysisSettingsBar:
    """The bar of analysis settings. It shows only the controls that affect the current results."""

    def __init__(self, page: FormPage, model: DashboardModel) -> None:
        self._page, self._model, self._study = page, model, page.study

    def _save_setting(self, name: str, value: object) -> None:
        self._study.configure(**{name: value})  # type: ignore[arg-type]

    def _save_numeric_setting(self, name: str, text: str) -> None:
        if (value := self._page.parse_number_field(text, _NUMBER_LABELS[name])) is None:
            raise InputError(f"{_NUMBER_LABELS[name]} needs a number.")
        self._save_setting(name, value)

    def _create_number_field(self, name: str, value: float) -> Block:
        save = partial(self._save_numeric_setting, name)
        return self._page.create_field(
            f"setting {name}", _NUMBER_LABELS[name], cell_to_text(value), save
        )

    def _set_pooling_method(self, method: str) -> None:
        """Store the pooling `method`. For "user" with no weights yet, give every expert a weight of
        1.
        """
        state = self._study.state
        is_unset = method == "user" and not any(state.settings.user_weights.values())
        self._study.configure(weights=dict.fromkeys(state.experts, 1.0) if is_unset else method)

    def _save_expert_weight(self, expert: str, text: str) -> None:
        weight = self._page.parse_number_field(text, f"The weight of {expert}") or 0.0
        self._study.configure(user_weights=self._study.settings.user_weights | {expert: weight})

    def _compose_pooling_controls(self) -> list[Block]:
        page, results = self._page, self._model.results
        settings = results.settings
        has_seeds = results.has_percentiles and bool(results.panel.seed_ids)
        panel = results.panel if results.has_percentiles else results.probability_panel
        seed_count = panel.widely_answered_seed_count
        method = POOLING_METHODS[settings.resolve_pooling_method(seed_count)]
        default = settings.with_changes(weights=AUTO_WEIGHTS).resolve_pooling_method(seed_count)
        labels = {AUTO_WEIGHTS: f"Default ({default})"} | {
            name: POOLING_METHODS[name].label or name.capitalize()
            for name in POOLING_METHOD_NAMES
            if has_seeds or not POOLING_METHODS[name].needs_seeds
        }
        labels.setdefault(method.name, f"Equal, until seeds allow {method.name}")
        selected = method.name if settings.weights_chosen else AUTO_WEIGHTS
        blocks: list[Block] = [
            page.create_menu(
                "setting weights", "Weights", labels, selected, self._set_pooling_method
            )
        ]
        if method.uses_alpha and has_seeds:
            blocks += self._compose_alpha_cutoff_controls()
        if method.is_classical and results.has_percentiles:
            blocks += self._compose_overshoot_controls()
        if method.uses_alpha and has_seeds:
            blocks.append(self._create_number_field("power", settings.power))
        return blocks

    def _compose_alpha_cutoff_controls(self) -> list[Block]:
        results = self._model.results
        alpha = results.settings.alpha
        optimize_switch = self._page.create_switch(
            "setting optimal",
            "Optimise the cut-off",
            alpha == "optimal",
            lambda enabled: self._save_setting("alpha", "optimal" if enabled else 0.0),
        )
        if alpha == "optimal":
            return [optimize_switch, Text(f"α = {format_number(results.pool.alpha, 3)}")]
        return [optimize_switch, self._create_number_field("alpha", alpha)]

    def _compose_overshoot_controls(self) -> list[Block]:
        state = self._study.state
        overshoot = self._create_number_field("overshoot", state.settings.overshoot_fraction)
        if not needs_tail_extension(state.levels):
            return [overshoot]
        is_extended = state.settings.overshoot == "auto"
        extend_switch = self._page.create_switch(
            "setting tails",
            "Extend the tails",
            is_extended,
            lambda enabled: self._save_setting(
                "overshoot", "auto" if enabled else DEFAULT_OVERSHOOT
            ),
        )
        return [extend_switch] if is_extended else [extend_switch, overshoot]

    def _compose_correction_controls(self) -> list[Block]:
        page, settings = self._page, self._study.state.settings
        set_show_corrected = partial(self._save_setting, "show_corrected")
        blocks: list[Block] = [
            page.create_switch(
                "setting corrected", "Show corrected", settings.show_corrected, set_show_corrected
            )
        ]
        if settings.show_corrected:
            methods = {name: method.title for name, method in METHODS.items()}
            set_method = partial(self._save_setting, "method")
            blocks.append(
                page.create_menu(
                    "setting method", "Correction", methods, settings.method, set_method
                )
            )
        return blocks

    def _compose_round_menu(self) -> list[Block]:
        model, latest = self._model, self._study.state.round
        rounds = {"0": f"{latest} (latest)"} | {
            str(round_number): str(round_number) for round_number in range(1, latest)
        }

        def select_round(text: str) -> None:
            model.round = int(text) or None

        menu = self._page.create_menu(
            "setting round", "Round", rounds, str(model.round or 0), select_round
        )
        return [menu] if latest > 1 else []

    def compose(self, *, show_corrections: bool) -> list[Block]:
        page, state = self._page, self._study.state
        if self._model.presenting or not state.answers:
            return [HorizontalContainer("settings", self._compose_round_menu())]
        controls = self._compose_pooling_controls()
        if show_corrections and self._model.results.has_percentiles:
            controls += self._compose_correction_controls()
        controls += self._compose_round_menu()
        weight_fields: list[Block] = []
        if state.settings.weights == "user":
            user_weights = state.settings.user_weights
            weight_fields = [
                page.create_field(
                    f"setting for {expert}",
                    expert,
                    cell_to_text(user_weights.get(expert, 0.0)),
                    partial(self._save_expert_weight, expert),
                )
                for expert in state.experts
            ]
        messages = [
            message
            for block in controls + weight_fields
            for message in page.build_message_blocks(getattr(block, "id", ""))
        ]
        return [
            StyledContainer("settings", "settings", controls),
            StyledContainer("weights", "narrow", weight_fields),
            *messages,
        ]
