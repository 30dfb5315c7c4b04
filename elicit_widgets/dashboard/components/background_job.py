"""Runs a long analysis on a background thread, so that the view stays responsive."""

import threading
from collections.abc import Callable

from elicit_widgets.errors import InputError


class BackgroundJob[Result]:
    """Runs `task` on a daemon thread, which the constructor starts.

    `task` receives a progress callback, which raises `InputError` once the job is cancelled.

    Attributes:
        progress: The completed fraction, from 0 to 1.
        outcome: The task's return value or exception, or None while it is running.
    """

    def __init__(self, task: Callable[[Callable[[float], None]], Result]) -> None:
        self.progress = 0.0
        self.outcome: Result | Exception | None = None
        self._is_cancelled = False
        self._thread = threading.Thread(target=self._run_task, args=(task,), daemon=True)
        self._thread.start()

    def _run_task(self, task: Callable[[Callable[[float], None]], Result]) -> None:
        try:
            self.outcome = task(self._set_progress_or_abort)
        except Exception as error:
            self.outcome = error

    def _set_progress_or_abort(self, fraction: float) -> None:
        """Store `fraction` as the progress, or raise `InputError` if the job is cancelled."""
        if self._is_cancelled:
            raise InputError("Stopped. Change a setting to run it again.")
        self.progress = fraction

    def wait(self, timeout_seconds: float) -> None:
        self._thread.join(timeout_seconds)

    def cancel(self) -> None:
        self._is_cancelled = True
