"""The session that shows an example's feedback, with every answer editable and nothing stored."""

from elicit_widgets.interview.screen_builder import InterviewScreenBuilder
from elicit_widgets.interview.session import InterviewSession
from elicit_widgets.study.study import Study
from elicit_widgets.ui.blocks import Block, Screen


class ExampleSession(InterviewSession):
    """A what-if session for the first expert of `study`, whom `attribution` describes."""

    def __init__(self, study: Study, attribution: str) -> None:
        self.attribution = attribution
        super().__init__(study, study.experts[0], dry_run=True)
        self.what_if = True

    def _build_screen(self) -> Screen:
        return ExampleScreenBuilder(self).build_screen()


class ExampleScreenBuilder(InterviewScreenBuilder):
    """Builds an example's screen, whose banner says whose answers it shows and what to try."""

    def __init__(self, session: ExampleSession) -> None:
        super().__init__(session)
        self._attribution = session.attribution

    def format_title(self) -> str:
        return self.session.study.title

    def build_what_if_switch(self) -> list[Block]:
        return []

    def _get_banner_text(self) -> str:
        return (
            f"{self._attribution} Treat them as yours: drag a handle until the interval holds the "
            "true value, and watch the charts. Nothing is saved."
        )
