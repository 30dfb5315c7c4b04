"""Progress reporting for long analyses."""

from collections.abc import Callable, Iterable, Iterator

from tqdm import tqdm

# True shows a progress bar after two seconds. A callback receives the completed fraction,
# and may raise to cancel the run.
Progress = bool | Callable[[float], None]


def iterate_slices_with_progress(total: int, size: int, progress: Progress) -> Iterator[slice]:
    """Yield slices of length `size` that cover `total` items, and report to `progress`."""
    starts: Iterable[int] = range(0, total, size)
    if progress is True and total > size:
        starts = tqdm(starts, delay=2, leave=False)
    for start in starts:
        if callable(progress):
            progress(start / total)
        yield slice(start, start + size)
