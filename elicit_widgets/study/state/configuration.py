"""The metadata, settings and background material in a study's state."""

from msgspec.structs import replace

from elicit_widgets.study import events
from elicit_widgets.study.legacy import format2
from elicit_widgets.study.settings import AnalysisSettings
from elicit_widgets.study.state.part import IdRename, QuestionEdit, StudyStatePart
from elicit_widgets.study.values import DEFAULT_LEVELS, parse_levels


def _get_or_default[T](value: T | None, default: T) -> T:
    return default if value is None else value


class ConfigurationState(StudyStatePart):
    """Holds the study's metadata, settings, texts, sections and images."""

    event_types = (
        events.StudyCreated,
        events.StudyConfigured,
        events.SectionSavedOrRemoved,
        events.ImageSavedOrRemoved,
        events.QuestionnaireExported,
    )

    def __init__(self) -> None:
        self.id = ""
        self.title = ""
        self.levels: tuple[float, ...] = DEFAULT_LEVELS
        self.order = "seeds-first"
        self.feedback = "at-end"
        self.settings = AnalysisSettings(weights_chosen=False)
        self.source = ""  # a digest of the files that the study was created from
        self.corrected_by = ""  # the correction method, if this is a corrected copy
        self.purpose = ""  # "class", "training" or "trial", if it is not a real study
        self.has_sent_files = False  # a questionnaire or a workbook was exported
        self.briefing = ""
        self.background = ""
        self.consent = ""
        self.summary = ""  # the facilitator's text that opens the report
        self.sections: dict[str, str] = {}  # backgrounds by section name
        self.images: dict[str, bytes] = {}

    def apply_event(self, event: events.StudyEvent, time: str, revision: int) -> None:
        match event:
            case events.StudyCreated(study_id, levels, weights):
                self.id, self.levels = study_id, parse_levels(levels)
                self.settings = AnalysisSettings(weights, weights_chosen=False)
            case events.StudyConfigured():
                self._apply_configuration(event)
            case events.SectionSavedOrRemoved(name, None):
                del self.sections[name]
            case events.SectionSavedOrRemoved(name, str(background)):
                self.sections[name] = background
            case events.ImageSavedOrRemoved(name, None):
                del self.images[name]
            case events.ImageSavedOrRemoved(name, bytes(data)):
                self.images[name] = data
            case events.QuestionnaireExported():
                self.has_sent_files = True

    def _apply_configuration(self, event: events.StudyConfigured) -> None:
        """Assign each field of `event` that is not None, by name so that mypy checks it."""
        self.title = _get_or_default(event.title, self.title)
        self.order = _get_or_default(event.order, self.order)
        self.feedback = _get_or_default(event.feedback, self.feedback)
        self.levels = _get_or_default(event.levels, self.levels)
        self.briefing = _get_or_default(event.briefing, self.briefing)
        self.background = _get_or_default(event.background, self.background)
        self.consent = _get_or_default(event.consent, self.consent)
        self.source = _get_or_default(event.source, self.source)
        self.corrected_by = _get_or_default(event.corrected_by, self.corrected_by)
        self.purpose = _get_or_default(event.purpose, self.purpose)
        self.summary = _get_or_default(event.summary, self.summary)
        if event.settings:
            self.settings = format2.upgrade_settings(event.settings, self.settings)

    def handle_question_edit(self, edit: QuestionEdit) -> None:
        if edit.new.section:
            self.sections.setdefault(edit.new.section, "")

    def handle_expert_rename(self, rename: IdRename) -> None:
        user_weights = rename.map_keys(self.settings.user_weights)
        self.settings = replace(self.settings, user_weights=user_weights)

    def handle_question_rename(self, rename: IdRename) -> None:
        """Do nothing: this part holds no question ids."""

    def handle_expert_removal(self, removal: events.ExpertRemoved, revision: int) -> None:
        user_weights = dict(self.settings.user_weights)
        user_weights.pop(removal.id, None)
        self.settings = replace(self.settings, user_weights=user_weights)

    def handle_question_removal(self, question_id: str) -> None:
        """Do nothing: this part holds no question ids."""
