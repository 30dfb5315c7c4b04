"""Selects the subgroups whose pools can appear in anonymous output."""

from collections.abc import Collection, Iterable, Mapping

MIN_ANONYMOUS_CELL_SIZE = 3


def select_non_identifying_tags(
    members: Mapping[str, Collection[str]], experts: Iterable[str], min_cell_size: int
) -> list[str]:
    """Return the tags in `members` that together identify none of `experts`.

    Larger tags are preferred. A pool discloses which aliases it is made of. The selected tags
    therefore partition `experts` into cells, by every intersection, difference and complement,
    and each cell needs `min_cell_size` experts.
    """
    panel = set(experts)
    cells, selected = [panel], []
    for tag in sorted(members, key=lambda tag: (-len(members[tag]), tag)):
        tagged = panel.intersection(members[tag])
        split_cells = [part for cell in cells for part in (cell & tagged, cell - tagged) if part]
        if tagged and all(len(cell) >= min_cell_size for cell in split_cells):
            cells = split_cells
            selected.append(tag)
    return sorted(selected)
