"""The commands that an expert sends to a session, or a facilitator to a page.

A command contains its question's id, so a late or duplicate one cannot affect another question.
"""

from typing import Literal

import msgspec

from elicit_widgets.ui.form_content import FormValues

FeedbackSection = Literal["methods", "record"]


class Command(msgspec.Struct, frozen=True, tag=True):
    """The base class of commands. In JSON, the "type" key holds the class name."""


class EditAnswer(Command, frozen=True):
    """Update the fields of `question` to `content`.

    Attributes:
        final: False for a keystroke or a drag movement, which is rendered but not yet stored.
        gesture: Consecutive edits with the same value, such as a number's digits, are one undo
            step.
        what_if: Whether the edit was made in What if mode. Such an edit is never stored.
        semantic_revision: The `QuestionForm.semantic_revision` of the edited form, so that metres
            are never read as kilometres.
        round: The `QuestionForm.round` of the edited form, or None for the current round.
        is_delayed: Whether the edit is sent after a reconnection or a reload.
        known_hashes: The hashes of the contents that the edit may replace if `is_delayed`. Any
            other stored answer is newer than the edit, and is kept.
    """

    question: str
    content: FormValues
    final: bool = True
    gesture: str = ""
    what_if: bool = False
    semantic_revision: int | None = None
    round: int | None = None
    is_delayed: bool = False
    known_hashes: tuple[int, ...] = ()


class GoToQuestion(Command, frozen=True):
    """Navigate to `question`, or to the final page if it is None.

    With an `origin`, the command is ignored if the facilitator has moved the expert off its page.
    """

    question: str | None
    origin: str | None = None


class ShowBriefing(Command, frozen=True):
    """Navigate to the briefing."""

    pass


class StartInterview(Command, frozen=True):
    """Leave the briefing. `consent` is the key of the consent text that was shown, if any."""

    consent: str = ""


class SkipQuestion(Command, frozen=True):
    """Skip the unanswered `question` and go to the next one."""

    question: str


class WithdrawAnswer(Command, frozen=True):
    """Withdraw the expert's answer to `question`."""

    question: str


class ConfirmAnswer(Command, frozen=True):
    """Keep the earlier answers on the page of `question` in `round`, and go to the next page."""

    question: str
    round: int


class DismissNotice(Command, frozen=True):
    """Dismiss the notices of changed questions and of edits that did not count."""


class UndoEdit(Command, frozen=True):
    """Undo the last edit."""

    pass


class AdoptCorrection(Command, frozen=True):
    """Replace the answer to `question` with the displayed corrected values."""

    question: str


class RevertCorrection(Command, frozen=True):
    """Replace the adopted correction of `question` with the expert's original answer."""

    question: str


class LockAndRevealTruths(Command, frozen=True):
    """Lock the seeds that are ready while `question` is displayed, and reveal their truths.

    In the trainer, `force` locks the answer even if it has a probable unit error.
    Locking any answer but that to `question` needs a confirmation, whose `confirmed_ids` lists
    the questions that it named.
    """

    question: str | None
    force: bool = False
    confirmed_ids: list[str] = []


class ShowFeedback(Command, frozen=True):
    """Show the feedback that needs no truth, such as the coherence of a question's intervals."""

    question: str | None


class SetUnsavedPreviewMode(Command, frozen=True):
    """Turn What if mode, in which edits are not stored, on or off."""

    on: bool


class SetCorrectionMethod(Command, frozen=True):
    """Select the correction method."""

    method: str


class SetInSampleCorrection(Command, frozen=True):
    """Switch between in-sample and leave-one-out corrections of the seeds."""

    on: bool


class SetFeedbackSectionOpen(Command, frozen=True):
    """Open or close a collapsible `section` of the feedback, which is built only while open."""

    section: FeedbackSection
    on: bool


class SetFittedCurveVisible(Command, frozen=True):
    """Show or hide the smooth distribution that is fitted to the answer."""

    on: bool


class RetrySavesAndReload(Command, frozen=True):
    """Retry failed saves and load other writers' changes. A host sends this once a second."""


class ReplaceQuestion(Command, frozen=True):
    """In the trainer, replace `question` with a new one from the question bank."""

    question: str


class ChooseBet(Command, frozen=True):
    """In the trainer, choose between a bet on the interval and a bet on a probability wheel."""

    choice: str


class SetQuestionMix(Command, frozen=True):
    """In the trainer, select interval questions, statements or both."""

    mix: str


class ContinueTrainingInFile(Command, frozen=True):
    """In the trainer, continue the session in the file whose path is `text`."""

    text: str = ""


class ClickButton(Command, frozen=True):
    """Click the button `id` on a facilitator's page."""

    id: str


class SetField(Command, frozen=True):
    """Set the field or menu `id` on a facilitator's page. `final` is true once it loses focus.

    `decimal_comma` is true if one of the browser's languages writes a decimal comma.
    """

    id: str
    text: str
    final: bool = True
    decimal_comma: bool = False


class SetSwitch(Command, frozen=True):
    """Set the switch `id` on a facilitator's page to `on`."""

    id: str
    on: bool


class RestoreUnsavedText(Command, frozen=True):
    """Restore the unsaved text that a facilitator's page had under an earlier kernel.

    Attributes:
        unsaved_text: The unsaved text, by field id.
        base_text: The stored text at the start of each edit, by field id.
    """

    unsaved_text: dict[str, str]
    base_text: dict[str, str]


class UploadChunk(Command, frozen=True):
    """Upload a chunk of a file of `size` bytes to a facilitator's page, from byte `offset`.

    `has_more` is False on the last chunk of the last file.
    """

    id: str
    name: str = ""
    data: bytes = b""
    offset: int = 0
    size: int = 0
    has_more: bool = False


AnyCommand = (
    EditAnswer
    | GoToQuestion
    | ShowBriefing
    | StartInterview
    | SkipQuestion
    | WithdrawAnswer
    | ConfirmAnswer
    | DismissNotice
    | UndoEdit
    | AdoptCorrection
    | RevertCorrection
    | LockAndRevealTruths
    | ShowFeedback
    | SetUnsavedPreviewMode
    | SetCorrectionMethod
    | SetInSampleCorrection
    | SetFeedbackSectionOpen
    | SetFittedCurveVisible
    | RetrySavesAndReload
    | ReplaceQuestion
    | ChooseBet
    | ContinueTrainingInFile
    | SetQuestionMix
    | ClickButton
    | SetField
    | SetSwitch
    | RestoreUnsavedText
    | UploadChunk
)
