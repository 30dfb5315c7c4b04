"""The aliases under which experts appear in anonymous output."""

import random
import re
from itertools import chain, count

from elicit_widgets.study.state.state import StudyState
from elicit_widgets.study.values import remove_case_and_accents


def _format_index_as_letters(index: int) -> str:
    """Format the 0-based `index` as spreadsheet-style letters: A to Z, then AA, AB and so on."""
    return (_format_index_as_letters(index // 26 - 1) if index >= 26 else "") + chr(
        ord("A") + index % 26
    )


def _extract_alias_label_from_name(name: str) -> str:
    """Return the alias label that `name` resembles, such as "B" for "b" or "expert_b"."""
    match = re.fullmatch(
        r"\W*(?:expert[\W_]*([^\W_]+).*|([^\W_]+)\W*)", remove_case_and_accents(name)
    )
    label = (match[1] or match[2]) if match else ""
    return label.upper().lstrip("0")


def compute_expert_aliases(state: StudyState) -> dict[str, str]:
    """Return the alias of each expert in `state` by id, ordered by alias.

    The order is shuffled, since the order of arrival would identify experts. It is frozen once the
    panel has seen it. A letter that is an expert's id becomes a number, and no other alias changes.
    """

    def get_sort_key(expert_id: str) -> float:
        original_id = state.renames["expert"].get_original_id(expert_id)
        return random.Random((state.source or state.id) + original_id).random()

    shuffled = sorted(
        state.aliased_experts or {expert_id for expert_id, _ in state.answers}, key=get_sort_key
    )
    expert_ids = dict.fromkeys([*shuffled, *state.late_experts, *state.experts])
    reserved = set(
        map(
            _extract_alias_label_from_name,
            [*expert_ids, *state.list_current_and_former_expert_ids()],
        )
    )
    aliases = {}
    for index, expert_id in enumerate(expert_ids):
        labels = chain([_format_index_as_letters(index)], map(str, count(index + 1, 100)))
        label = next(label for label in labels if label not in reserved)
        reserved.add(label)
        if expert_id in state.experts:  # a removed expert's alias stays unused
            aliases[expert_id] = f"Expert {label}"
    return aliases
