"""The type of an operation's first parameter."""

from typing import Protocol

from elicit_widgets.study.storage.journal import EventJournal


class StudyLike(Protocol):
    """The members of `Study` that operations use. `Study` imports them, so they cannot name it."""

    journal: EventJournal

    @property
    def title(self) -> str: ...
