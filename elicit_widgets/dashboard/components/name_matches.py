"""The Files tab's section on anonymity: names found in ids and prose, and the alias key."""

from functools import partial

from elicit_widgets.dashboard.tabs.base import BaseResultsTab
from elicit_widgets.formats.tables.output import serialize_csv
from elicit_widgets.formatting import format_count, format_list
from elicit_widgets.study.anonymization.aliases import compute_expert_aliases
from elicit_widgets.study.anonymization.redaction import CONTEXT_LENGTH, find_name_matches
from elicit_widgets.study.state.privacy import NameMatch
from elicit_widgets.ui.blocks import (
    Block,
    HighlightedText,
    HorizontalContainer,
    StyledContainer,
    Table,
    Text,
)

_PAGE_SIZE = 15


class AnonymizationReviewSection:
    """Lists possible expert names in the study's text, and the key to the aliases.

    It shows names, so its page must not be available in presentation mode.
    """

    def __init__(self, page: BaseResultsTab) -> None:
        self._page, self._study = page, page.study
        self._first_index = 0

    def compose(self) -> list[Block]:
        key = self._page.create_collapsible(
            "aliases", "Key to the aliases", self._compose_alias_key
        )
        return [*self._compose_name_match_list(), key]

    def _compose_name_match_list(self) -> list[Block]:
        page, state = self._page, self._study.state
        matches = page.get_or_compute(
            "name matches", partial(find_name_matches, state, self._study.title)
        )
        if not matches:
            return []
        removed_count = sum(match not in state.kept_names for match in matches)
        explanation = (
            "These may be experts' names. Presentation mode and anonymous files omit each one "
            f"unless you keep it. They now omit {removed_count} of "
            f"{format_count(len(matches), 'case')}."
        )
        first_index = min(self._first_index, (len(matches) - 1) // _PAGE_SIZE * _PAGE_SIZE)
        items: list[Block] = [
            self._compose_name_match_row(match, matches[match])
            for match in list(matches)[first_index : first_index + _PAGE_SIZE]
        ]
        return [
            Text("Names in ids and wording", "heading"),
            Text(explanation, "quiet"),
            StyledContainer("name matches", "list", items),
            *page.create_pager(
                first_index, _PAGE_SIZE, len(matches), partial(setattr, self, "_first_index")
            ),
        ]

    def _compose_name_match_row(self, match: NameMatch, locations: list[str]) -> StyledContainer:
        control_id = "keep " + "\t".join(match)
        before = f"…{match.before}" if len(match.before) == CONTEXT_LENGTH else match.before
        after = f"{match.after}…" if len(match.after) == CONTEXT_LENGTH else match.after
        switch = self._page.create_switch(
            control_id,
            f"Keep “{match.name}” here",
            match in self._study.state.kept_names,
            partial(self._study.set_name_matches_kept, [match]),
        )
        context = [
            HighlightedText([before, match.name, after]),
            Text(format_list(locations, 3), "quiet"),
        ]
        blocks = [
            StyledContainer("context", "text-block", context),
            HorizontalContainer("steps", [switch]),
        ]
        return StyledContainer(
            control_id, "item", [*blocks, *self._page.build_message_blocks(control_id)]
        )

    def _compose_alias_key(self) -> list[Block]:
        aliases = compute_expert_aliases(self._study.state)
        rows = [["Alias", "Expert"], *([alias, expert] for expert, alias in aliases.items())]
        explanation = "The key is for you alone."
        if not self._study.state.aliased_experts:
            explanation += (
                " Until you first present or share, the aliases can change when another expert "
                "answers, so save the key together with the report."
            )
        save = partial(
            self._page.model.download_file, "key to the aliases.csv", serialize_csv(rows)
        )
        return [
            Text(explanation, "quiet"),
            Table(rows, left_aligned=True),
            HorizontalContainer(
                "key", [self._page.create_button("save key", "Save the key", save)]
            ),
        ]
