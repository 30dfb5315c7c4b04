"""The event records that a study file consists of, in the current file format.

These classes define the file format, so their fields change only with `FORMAT_VERSION`. Decoding
an event checks only its field types. `Study` validates the values before it stores them.
"""

from typing import Any, Literal, NamedTuple, Self

import msgspec
from msgspec import field

from elicit_widgets.study.groups import DerivedQuantity, QuestionGroup
from elicit_widgets.study.kinds import DEFAULT_KIND, KINDS
from elicit_widgets.study.question import Question
from elicit_widgets.study.settings import AnalysisSettings
from elicit_widgets.study.values import Finite, OptionalBounds, Value

FORMAT_VERSION = 3

Subject = Literal["expert", "question"]
AnswerPolicy = Literal["", "keep", "convert", "ask-again"]


class UnknownRecordTypeError(Exception):
    """Raised for an event type or question kind that only a newer version can have written."""


class StudyEvent(msgspec.Struct, frozen=True, omit_defaults=True):
    """A change to a study. It is stored under its tag in `EVENT_TYPES` and its fields' `name`s."""


class TimestampedEvent(NamedTuple):
    """An event with the ISO 8601 time at which it was recorded."""

    time: str
    event: StudyEvent


class StudyCreated(StudyEvent, frozen=True):
    """The first event of a study.

    `weights` stores the default pooling method at creation, so that a later change of the default
    alters no existing study's results.
    """

    id: str = field(name="id")
    levels: tuple[Finite, ...] = field(name="levels")
    weights: str = field(name="weights", default="global")


class StudyConfigured(StudyEvent, frozen=True):
    """Study settings were changed. A field that is None leaves its setting unchanged."""

    title: str | None = field(name="title", default=None)
    order: str | None = field(name="order", default=None)
    feedback: str | None = field(name="feedback", default=None)
    levels: tuple[Finite, ...] | None = field(name="levels", default=None)
    briefing: str | None = field(name="briefing", default=None)
    background: str | None = field(name="background", default=None)
    consent: str | None = field(name="consent", default=None)
    settings: AnalysisSettings | None = field(name="settings", default=None)
    source: str | None = field(name="source", default=None)
    corrected_by: str | None = field(name="corrected_by", default=None)
    purpose: str | None = field(name="purpose", default=None)
    summary: str | None = field(name="summary", default=None)


class RoundOpened(StudyEvent, frozen=True):
    """A new elicitation round was started."""

    round: int = field(name="round")


class PresentationModeToggled(StudyEvent, frozen=True):
    """The dashboard's presentation (projector) mode was switched on or off."""

    on: bool = field(name="on")


class QuestionSaved(StudyEvent, frozen=True):
    """A question was added or edited.

    Attributes:
        spec: The kind-specific fields, as the kind's `QuestionKindOptions` defines them.
        answers: The policy for existing answers and for answers in files that were already sent.
            With "", existing answers are kept, and imported answers to another wording are
            rejected.
        factor: The multiplier for existing answers if `answers` is "convert".
    """

    id: str = field(name="id")
    kind: str = field(name="kind")
    spec: dict[str, Any] = field(name="spec")
    text: str = field(name="text", default="")
    title: str = field(name="title", default="")
    section: str = field(name="section", default="")
    background: str = field(name="background", default="")
    unit: str = field(name="unit", default="")
    scale: str = field(name="scale", default="linear")
    sign: str | None = field(name="sign", default=None)
    bounds: OptionalBounds = field(name="bounds", default=(None, None))
    truth: Finite | str | None = field(name="truth", default=None)
    answers: AnswerPolicy = field(name="answers", default="")
    factor: Finite = field(name="factor", default=1.0)

    @classmethod
    def from_question(
        cls, question: Question, answers: AnswerPolicy = "", factor: float = 1.0
    ) -> Self:
        spec_type = question.kind_definition.spec
        spec_fields = zip(
            spec_type.__struct_encode_fields__, spec_type.__struct_fields__, strict=True
        )
        spec = {tag: getattr(question, attribute) for tag, attribute in spec_fields}
        common = {name: getattr(question, name) for name in _COMMON_FIELDS}
        return cls(spec=spec, answers=answers, factor=factor, **common)

    def to_question(self) -> Question:
        if self.kind not in KINDS:
            raise UnknownRecordTypeError(self.kind)
        spec = msgspec.structs.asdict(msgspec.convert(self.spec, KINDS[self.kind].spec))
        return Question.from_fields_without_validation(
            **{name: getattr(self, name) for name in _COMMON_FIELDS}, **spec
        )


_COMMON_FIELDS = [
    name for name in QuestionSaved.__struct_fields__ if name not in ("spec", "answers", "factor")
]


class QuestionsReordered(StudyEvent, frozen=True):
    """The study's questions were set to `ids`, in that order."""

    ids: list[str] = field(name="ids")


class QuestionRemoved(StudyEvent, frozen=True):
    """A question with no answers was removed."""

    id: str = field(name="id")


class ExpertAdded(StudyEvent, frozen=True):
    """An expert was added to the panel."""

    id: str = field(name="id")


class ExpertRemoved(StudyEvent, frozen=True):
    """An expert was removed from the panel.

    `keeps_marks` is True in format 1, where the expert's exclusion and locks outlasted the removal
    and still affect results.
    """

    id: str = field(name="id")
    keeps_marks: bool = field(name="keeps_marks", default=False)


class ExpertTagged(StudyEvent, frozen=True):
    """An expert's tags were replaced with `tags`."""

    expert: str = field(name="expert")
    tags: tuple[str, ...] = field(name="tags")


class ExpertOrQuestionRenamed(StudyEvent, frozen=True):
    """The id of an expert or a question was changed from `old` to `new`."""

    subject: Subject = field(name="subject")
    old: str = field(name="old")
    new: str = field(name="new")


class ResumeQuestionSet(StudyEvent, frozen=True):
    """The question at which an expert's interview resumes was set."""

    expert: str = field(name="expert")
    question: str = field(name="question")


class ConsentRecorded(StudyEvent, frozen=True):
    """An expert agreed to the consent `text`."""

    expert: str = field(name="expert")
    text: str = field(name="text")


class AnswerRecorded(StudyEvent, frozen=True):
    """An answer was recorded. This holds the `Answer` fields that earlier events do not imply."""

    expert: str = field(name="expert")
    question: str = field(name="question")
    value: Value = field(name="value")
    round: int = field(name="round")
    rationale: str = field(name="rationale", default="")
    draft: bool = field(name="draft", default=False)
    typed: list[str] = field(name="typed", default_factory=list)
    adopted: bool = field(name="adopted", default=False)
    cuts: tuple[Finite | None, ...] = field(name="cuts", default=())
    layout: str = field(name="layout", default="")
    saw_feedback: bool = field(name="saw_feedback", default=False)
    kind: str = field(name="kind", default=DEFAULT_KIND)
    source: str = field(name="source", default="")


class TruthsRevealed(StudyEvent, frozen=True):
    """An expert saw the true values of `questions`."""

    expert: str = field(name="expert")
    questions: list[str] = field(name="questions")


class FeedbackViewed(StudyEvent, frozen=True):
    """An expert saw the feedback on `questions` that discloses no true value."""

    expert: str = field(name="expert")
    questions: list[str] = field(name="questions")


class ExclusionAdded(StudyEvent, frozen=True):
    """An expert or a question was excluded from all analyses."""

    subject: Subject = field(name="subject")
    id: str = field(name="id")
    reason: str = field(name="reason")


class ExclusionRemoved(StudyEvent, frozen=True):
    """The exclusion of an expert or a question was reverted."""

    subject: Subject = field(name="subject")
    id: str = field(name="id")


class TextReleasedOrWithheld(StudyEvent, frozen=True):
    """The facilitator released `copy` in place of the text `original`, or withheld it (None).

    The text is an answer's rationale. If `expert` or `question` is empty, it is the facilitator's
    text about the other one: an exclusion reason, discussion notes or consensus minutes.
    """

    expert: str = field(name="expert")
    question: str = field(name="question")
    original: str = field(name="original")
    copy: str | None = field(name="copy")


class AllTextReleasesRevoked(StudyEvent, frozen=True):
    """All released texts became private again, because a withdrawal event may have been lost."""


class NameKeptInOutputToggled(StudyEvent, frozen=True):
    """Sets whether anonymous output keeps `name` where it occurs between `before` and `after`."""

    before: str = field(name="before")
    name: str = field(name="name")
    after: str = field(name="after")
    keep: bool = field(name="keep")


class SectionSavedOrRemoved(StudyEvent, frozen=True):
    """A section was added or edited, or was removed if `background` is None."""

    name: str = field(name="name")
    background: str | None = field(name="background")


class ImageSavedOrRemoved(StudyEvent, frozen=True):
    """An image was added or replaced, or was removed if `data` is None."""

    name: str = field(name="name")
    data: bytes | None = field(name="data")


class QuestionnaireExported(StudyEvent, frozen=True):
    """A questionnaire or a workbook was exported from the dashboard."""


class FacilitatorLedModeToggled(StudyEvent, frozen=True):
    """Facilitator-led mode, in which experts wait for questions to open, was switched on or off."""

    on: bool = field(name="on")


class QuestionsOpenedOrClosed(StudyEvent, frozen=True):
    """The facilitator opened or closed `questions` in facilitator-led mode."""

    questions: list[str] = field(name="questions")
    open: bool = field(name="open")


class PanelDirectedToQuestion(StudyEvent, frozen=True):
    """The facilitator directed the experts who have nothing left to answer to `question`."""

    question: str = field(name="question")


class AnswerSharingToggled(StudyEvent, frozen=True):
    """Sharing of the current answers to `questions` with the panel was switched on or off."""

    questions: list[str] = field(name="questions")
    on: bool = field(name="on")


class DiscussionNotesSaved(StudyEvent, frozen=True):
    """The facilitator's discussion notes on a question were replaced."""

    question: str = field(name="question")
    notes: str = field(name="notes")


FacilitationEvent = (
    FacilitatorLedModeToggled
    | QuestionsOpenedOrClosed
    | PanelDirectedToQuestion
    | AnswerSharingToggled
    | DiscussionNotesSaved
)


class ConsensusSet(StudyEvent, frozen=True):
    """A question's consensus was recorded, or was removed if `percentiles` is None."""

    question: str = field(name="question")
    percentiles: tuple[Finite, ...] | None = field(name="percentiles")
    minutes: str = field(name="minutes", default="")


class ResultDistributionChosen(StudyEvent, frozen=True):
    """The source and the distribution family of a question's result were selected."""

    question: str = field(name="question")
    source: str = field(name="source")
    family: str = field(name="family")


class ReportCommentSaved(StudyEvent, frozen=True):
    """The facilitator's report comment on a question was replaced."""

    question: str = field(name="question")
    comment: str = field(name="comment")


class GroupSaved(StudyEvent, frozen=True):
    """A question group was added or edited."""

    group: QuestionGroup = field(name="group")


class GroupRemoved(StudyEvent, frozen=True):
    """A question group was removed. Its questions remain."""

    id: str = field(name="id")


class DerivedQuantitySaved(StudyEvent, frozen=True):
    """A derived quantity was added or replaced."""

    derived: DerivedQuantity = field(name="derived")


class DerivedQuantityRemoved(StudyEvent, frozen=True):
    """A derived quantity was removed."""

    id: str = field(name="id")


StructureEvent = GroupSaved | GroupRemoved | DerivedQuantitySaved | DerivedQuantityRemoved


class ValuesImported(StudyEvent, frozen=True):
    """New values were read from a file. `heard` holds them as an encoded JSON string."""

    heard: str = field(name="heard")


class ImportChoicesSaved(StudyEvent, frozen=True):
    """Options for reading files were stored, under the keys of `formats.import_choices`."""

    choices: dict[str, str] = field(name="choices")


class MergeCompleted(StudyEvent, frozen=True):
    """Marks the events from revision `start` up to this event as one merge of `files`."""

    start: int = field(name="start")
    files: list[str] = field(name="files")


class EventReplacement(msgspec.Struct, frozen=True):
    """The event that applies instead of the one stored at `revision`, as a tag and its fields."""

    revision: int = field(name="revision")
    tag: str = field(name="tag")
    fields: dict[str, Any] = field(name="fields")

    @classmethod
    def from_event(cls, revision: int, event: StudyEvent) -> Self:
        return cls(revision, EVENT_TAGS[type(event)], msgspec.to_builtins(event))

    def to_event(self) -> StudyEvent:
        if self.tag not in EVENT_TYPES:
            raise UnknownRecordTypeError(self.tag)
        return msgspec.convert(self.fields, EVENT_TYPES[self.tag])


class MergeUndone(StudyEvent, frozen=True):
    """A merge was undone.

    Attributes:
        void: The revisions whose events are ignored.
        replacements: Copies, without the imported data, of the events that stay but repeat some.
    """

    void: list[int] = field(name="void")
    replacements: list[EventReplacement] = field(name="replacements", default_factory=list)


# Users' files hold these tags, so a tag never changes, even if its class is renamed.
EVENT_TYPES: dict[str, type[StudyEvent]] = {
    "Created": StudyCreated,
    "Configured": StudyConfigured,
    "RoundOpened": RoundOpened,
    "Presenting": PresentationModeToggled,
    "QuestionSaved": QuestionSaved,
    "QuestionsListed": QuestionsReordered,
    "QuestionRemoved": QuestionRemoved,
    "ExpertAdded": ExpertAdded,
    "ExpertRemoved": ExpertRemoved,
    "Tagged": ExpertTagged,
    "Renamed": ExpertOrQuestionRenamed,
    "Bookmarked": ResumeQuestionSet,
    "Consented": ConsentRecorded,
    "Answered": AnswerRecorded,
    "Revealed": TruthsRevealed,
    "Reviewed": FeedbackViewed,
    "Excluded": ExclusionAdded,
    "Included": ExclusionRemoved,
    "Released": TextReleasedOrWithheld,
    "ReleasesCleared": AllTextReleasesRevoked,
    "NameKept": NameKeptInOutputToggled,
    "SectionSaved": SectionSavedOrRemoved,
    "ImageSaved": ImageSavedOrRemoved,
    "Sent": QuestionnaireExported,
    "Led": FacilitatorLedModeToggled,
    "Gated": QuestionsOpenedOrClosed,
    "Cued": PanelDirectedToQuestion,
    "Shared": AnswerSharingToggled,
    "Discussed": DiscussionNotesSaved,
    "Agreed": ConsensusSet,
    "ResultChosen": ResultDistributionChosen,
    "Commented": ReportCommentSaved,
    "GroupSaved": GroupSaved,
    "GroupRemoved": GroupRemoved,
    "DerivedSaved": DerivedQuantitySaved,
    "DerivedRemoved": DerivedQuantityRemoved,
    "Imported": ValuesImported,
    "ChoicesMade": ImportChoicesSaved,
    "MergeDone": MergeCompleted,
    "MergeUndone": MergeUndone,
}
EVENT_TAGS = {event_type: tag for tag, event_type in EVENT_TYPES.items()}
