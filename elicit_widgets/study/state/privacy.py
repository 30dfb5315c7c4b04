"""The state that determines which free text and names other people may see."""

from collections.abc import Callable, Collection
from itertools import accumulate
from typing import NamedTuple

from elicit_widgets.study import events
from elicit_widgets.study.anonymization.name_matching import PersonNameFinder
from elicit_widgets.study.anonymization.sensitive_text import QuestionTruth, SensitiveTextFinder
from elicit_widgets.study.state.panel import ExpertPanelState
from elicit_widgets.study.state.part import (
    IdRename,
    StudyStatePart,
)

PARAGRAPH_BREAK = "\n\n"


class ReleasableText(NamedTuple):
    """A text that is private until the facilitator releases it.

    It is an answer's rationale. If `expert` or `question` is empty, it is the facilitator's text
    about the other one: an exclusion reason, discussion notes or consensus minutes.
    """

    expert: str
    question: str
    text: str


class NameMatch(NamedTuple):
    """A possible name in the study's ids or prose, identified by the text around it."""

    before: str
    name: str
    after: str


class PrivacyState(StudyStatePart):
    """Holds the release decisions and the order of the aliases.

    Attributes:
        released: The copy of each free text that others may see, or None if it is withheld.
        revoked: The former copy of each free text that a later name or true value matched.
        kept_names: The name matches that stay in anonymous output.
        aliased_experts: The expert ids at the time aliases were first shown, which freezes them.
        late_experts: The ids of experts who joined afterwards, in order, including removed ones.
        is_presenting: Whether the dashboard is in presentation mode, which shows aliases.
    """

    event_types = (
        events.TextReleasedOrWithheld,
        events.AllTextReleasesRevoked,
        events.NameKeptInOutputToggled,
        events.PresentationModeToggled,
        events.AnswerSharingToggled,
    )

    def __init__(self, panel: ExpertPanelState) -> None:
        self._panel = panel
        self.released: dict[ReleasableText, str | None] = {}
        self.revoked: dict[ReleasableText, str] = {}
        self.kept_names: set[NameMatch] = set()
        self.aliased_experts: list[str] = []
        self.late_experts: list[str] = []
        self.is_presenting = False

    def get_released_text(self, free_text: ReleasableText) -> str:
        """Return the copy of `free_text` that others may see, or "" if it is not released."""
        return self.released.get(free_text) or ""

    def contains_withheld_text(self, free_text: ReleasableText) -> bool:
        """Return whether `free_text` is a withheld text, with or without appended paragraphs."""
        paragraphs = free_text.text.split(PARAGRAPH_BREAK)
        prefixes = accumulate(paragraphs, lambda head, tail: head + PARAGRAPH_BREAK + tail)
        return any(
            self.released.get(free_text._replace(text=text), "") is None for text in prefixes
        )

    def replace_released_suffix(self, free_text: ReleasableText, typed_text: str) -> str:
        """Return the text of `free_text` with its released ending replaced by `typed_text`."""
        projected_suffix = PARAGRAPH_BREAK + self.get_released_text(free_text)
        private_text = (PARAGRAPH_BREAK + free_text.text).removesuffix(projected_suffix).strip()
        return PARAGRAPH_BREAK.join(filter(None, [private_text, typed_text]))

    def apply_event(self, event: events.StudyEvent, time: str, revision: int) -> None:
        match event:
            case events.AllTextReleasesRevoked():
                self.released = {key: None for key, copy in self.released.items() if copy is None}
            case events.TextReleasedOrWithheld(expert_id, question_id, original, copy):
                self.released[ReleasableText(expert_id, question_id, original)] = copy
                self.revoked.pop(ReleasableText(expert_id, question_id, original), None)
            case events.NameKeptInOutputToggled(before, name, after, True):
                self.kept_names.add(NameMatch(before, name, after))
            case events.NameKeptInOutputToggled(before, name, after, False):
                self.kept_names.discard(NameMatch(before, name, after))
            case events.PresentationModeToggled(is_presenting):
                self.is_presenting = is_presenting
                self.freeze_aliases()
            case events.AnswerSharingToggled():
                self.freeze_aliases()

    def handle_new_expert(self, expert_id: str) -> None:
        self.revoke_releases_containing(names=[expert_id])
        if self.aliased_experts:
            self.late_experts.append(expert_id)

    def handle_expert_rename(self, rename: IdRename) -> None:
        self.aliased_experts = list(map(rename.map_id, self.aliased_experts))
        self.late_experts = list(map(rename.map_id, self.late_experts))
        self._rekey_free_texts(lambda key: key._replace(expert=rename.map_id(key.expert)))
        self.revoke_releases_containing(names=[rename.new])

    def handle_question_rename(self, rename: IdRename) -> None:
        self._rekey_free_texts(lambda key: key._replace(question=rename.map_id(key.question)))

    def handle_expert_removal(self, removal: events.ExpertRemoved, revision: int) -> None:
        """Do nothing: the expert's alias stays reserved, and release decisions stay in force."""

    def handle_question_removal(self, question_id: str) -> None:
        """Do nothing: release decisions stay in force if the same text returns."""

    def restore_after_undo(self, previous: PrivacyState) -> None:
        """Restore the aliases and revocations of `previous`, which an undo must not change."""
        if previous.aliased_experts:
            self.aliased_experts = previous.aliased_experts
            self.late_experts = previous.late_experts
        for free_text in previous.revoked:
            self._revoke_release(free_text)

    def freeze_aliases(self) -> None:
        self.aliased_experts = self.aliased_experts or list(self._panel.experts)

    def revoke_releases_containing(
        self, names: Collection[str] = (), truths: Collection[QuestionTruth] = ()
    ) -> None:
        """Revoke the releases and kept names that match the newly added `names` or `truths`."""
        if self.released and (names or truths):
            text_finder = SensitiveTextFinder(names, truths)
            for free_text, copy in list(self.released.items()):
                if copy and text_finder.find_name_and_truth_spans(copy, free_text.question):
                    self._revoke_release(free_text)
        if self.kept_names and names:
            finder = PersonNameFinder(names)
            self.kept_names = {
                match for match in self.kept_names if not finder.find_in_identifier(match.name)
            }

    def _revoke_release(self, free_text: ReleasableText) -> None:
        if copy := self.get_released_text(free_text):
            self.revoked[free_text] = copy
            del self.released[free_text]

    def _rekey_free_texts(self, rekey: Callable[[ReleasableText], ReleasableText]) -> None:
        self.released = {rekey(free_text): copy for free_text, copy in self.released.items()}
        self.revoked = {rekey(free_text): copy for free_text, copy in self.revoked.items()}
