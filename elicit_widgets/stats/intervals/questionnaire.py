"""The orders in which intervals are asked, and what earlier answers imply about later ones."""

import random
from collections.abc import Sequence
from functools import lru_cache

Span = tuple[int, int]  # the cut points that an interval lies between, from 0 to n
Order = tuple[Span, ...]
SURE_EVENT = -1  # the index that denotes the sure event among earlier answers

_MINLOG_4 = ((1, 4), (2, 3), (0, 3), (1, 3), (1, 2), (2, 4), (3, 4), (0, 2), (0, 1))  # Table 2.3


def find_logical_anchor_terms(earlier: Sequence[Span], span: Span, n: int) -> dict[int, int]:
    """Return signs by index for the `earlier` answers that imply `span`, or {} if none do.

    Intervals are edges between cut points. The path uses the newest edges that close no cycle.
    """
    components = list(range(n + 1))
    # from each component's root to the point
    paths: list[dict[int, int]] = [{} for _ in components]
    for index, (start, end) in [(SURE_EVENT, (0, n)), *reversed(list(enumerate(earlier)))]:
        if (merged_component := components[end]) != components[start]:
            bridge = _add_sparse_vectors(paths[start] | {index: 1}, paths[end], -1)
            for point in range(n + 1):
                if components[point] == merged_component:
                    components[point], paths[point] = (
                        components[start],
                        _add_sparse_vectors(bridge, paths[point], 1),
                    )
        if components[span[0]] == components[span[1]]:
            return _add_sparse_vectors(paths[span[1]], paths[span[0]], -1)
    return {}


def _add_sparse_vectors(first: dict[int, int], second: dict[int, int], sign: int) -> dict[int, int]:
    """Return `first` + `sign` × `second` as a sparse vector, without zero entries."""
    total = {index: first.get(index, 0) + sign * second.get(index, 0) for index in first | second}
    return {index: value for index, value in total.items() if value}


def compute_derivation_effort(earlier: Sequence[Span], span: Span, n: int) -> int:
    """Return the effort of deriving `span` from `earlier`: look-back distance × operation count."""
    terms = find_logical_anchor_terms(earlier, span, n)
    look_back = len(earlier) - min(
        (index for index in terms if index != SURE_EVENT), default=len(earlier)
    )
    return look_back * (len(terms) - 1)


def _build_maxlog_order(n: int) -> Order:
    """List each elementary interval, followed by the unions that end with it, longest first."""
    spans = [(start, end) for end in range(1, n + 1) for start in (end - 1, *range(end - 1))]
    return tuple(span for span in spans if span != (0, n))


@lru_cache(maxsize=8)
def _build_minlog_order(n: int) -> Order:
    """Greedily order the intervals: next is one with no logical anchor, or else the most effort."""
    if n == 4:
        return _MINLOG_4
    order: list[Span] = []
    remaining = sorted(_build_maxlog_order(n), key=lambda span: (span[0] - span[1], -span[0]))
    while remaining:
        order.append(
            max(remaining, key=lambda span: compute_derivation_effort(order, span, n) or 10**6)
        )
        remaining.remove(order[-1])
    return tuple(order)


def get_interval_order(name: str, n: int, respondent_index: int = 0, seed: object = 0) -> Order:
    """Return the ordering `name` of `n` elementary intervals for one respondent.

    An odd `respondent_index` gets the mirror image of the previous respondent's order.
    """
    order = _build_minlog_order(n) if name == "minlog" else _build_maxlog_order(n)
    if name == "random":
        order = tuple(random.Random(f"{seed} {respondent_index // 2}").sample(order, len(order)))
    return tuple((n - end, n - start) for start, end in order) if respondent_index % 2 else order


def identify_ordering(order: Order, n: int) -> str:
    """Return "maxlog" or "minlog" if `order` is that ordering or its mirror, or else "random"."""
    matches = (
        name
        for name in ("maxlog", "minlog")
        for respondent_index in (0, 1)
        if get_interval_order(name, n, respondent_index) == order
    )
    return next(matches, "random")
