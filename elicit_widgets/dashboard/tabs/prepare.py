"""The Prepare tab, which sets up a study's questions, experts, briefing and interview options."""

from collections.abc import Callable
from functools import partial

from elicit_widgets.dashboard.prepare.expert_list import ExpertListEditor
from elicit_widgets.dashboard.prepare.group_list import GroupAndDerivedList
from elicit_widgets.dashboard.prepare.question_list import QuestionListEditor
from elicit_widgets.formatting import format_count, format_ordinal
from elicit_widgets.study.study import Study
from elicit_widgets.ui.blocks import Block, HorizontalContainer, StyledContainer, Text
from elicit_widgets.ui.form_page import FormPage

_ORDER_LABELS = {"seeds-first": "Seeds first", "mixed": "Seeds mixed in", "listed": "As listed"}
_FEEDBACK_LABELS = {"at-end": "At the end", "after-each": "After each seed", "never": "Never"}
_LEVEL_PRESETS = {
    (0.05, 0.5, 0.95): "",
    (0.1, 0.5, 0.9): "",
    (0.25, 0.5, 0.75): "Quartiles: ",
    (0.33, 0.5, 0.67): "Tertiles: ",
    (0.05, 0.25, 0.5, 0.75, 0.95): "",
}
_MARKDOWN_FIELDS = {
    "briefing": ("Briefing", "Markdown that each expert reads before the first question"),
    "background": ("Background to the study", "Markdown that stays at hand on every question"),
    "consent": ("Consent", "If there is any text here, each expert must agree to it first"),
}


class PrepareStudyTab(FormPage):
    """Edits a study's design. `start_dry_run` starts a trial of the questionnaire."""

    def __init__(self, study: Study, start_dry_run: Callable[[], None]) -> None:
        super().__init__(study)
        self._start_dry_run = start_dry_run
        self._question_list, self._expert_list = QuestionListEditor(self), ExpertListEditor(self)
        self._group_list = GroupAndDerivedList(self)
        self._subtab = "questions"

    def build_blocks(self) -> list[Block]:
        state = self.study.state
        subtabs = {
            "questions": ("List of questions", self._question_list.compose),
            "groups": ("Grids and groups", self._group_list.compose),
            "experts": ("Experts", self._expert_list.compose),
            "briefing": ("Title and briefing", self._compose_briefing_editor),
            "asking": ("How it is asked", self._compose_interview_settings),
        }
        subtab_buttons: list[Block] = [
            self.create_button(
                f"part {subtab}",
                label,
                partial(setattr, self, "_subtab", subtab),
                primary=subtab == self._subtab,
            )
            for subtab, (label, _) in subtabs.items()
        ]
        toolbar_composers = {
            "questions": self._question_list.compose_toolbar,
            "groups": self._group_list.compose_toolbar,
        }
        buttons = toolbar_composers.get(self._subtab, list)()
        buttons.append(
            self.create_button(
                "try", "Try the questionnaire", self._start_dry_run, enabled=bool(state.questions)
            )
        )
        toolbar = StyledContainer(
            "bar",
            "toolbar",
            [
                StyledContainer("parts", "segments", subtab_buttons),
                HorizontalContainer("tools", buttons),
            ],
        )
        _, compose = subtabs[self._subtab]
        return [toolbar, StyledContainer(self._subtab, "part", compose())]

    def _save_setting(self, name: str, value: str) -> None:
        self.study.configure(**{name: value})  # type: ignore[arg-type]
        self.show_message(name, "Saved." if self.study.path else "Kept in memory.")

    def _compose_briefing_editor(self) -> list[Block]:
        state = self.study.state
        title = self.create_field(
            "title",
            "Title",
            state.title,
            partial(self._save_setting, "title"),
            hint=self.study.title,
        )
        blocks: list[Block] = [
            StyledContainer("title", "markdown", [title, *self.build_message_blocks("title")])
        ]
        for name, (label, hint) in _MARKDOWN_FIELDS.items():
            save = partial(self._save_setting, name)
            blocks.append(
                self.create_markdown_field(name, label, getattr(state, name), save, hint=hint)
            )
        blocks.append(Text("Sections", "heading"))
        if not state.sections:
            blocks.append(
                Text("Name a section in a question, and its background goes here.", "quiet")
            )
        blocks += [
            self._compose_section_editor(name, background)
            for name, background in state.sections.items()
        ]
        if state.images:
            blocks.append(Text("Stored images", "heading"))
        for name, image in state.images.items():
            remove = partial(self.study.remove_image, name)
            button = self.create_button(f"image {name}", "Remove", remove, name=f"Remove {name}")
            blocks.append(
                HorizontalContainer(
                    f"image {name}", [Text(f"{name}, {len(image) / 1000:,.0f} kB"), button]
                )
            )
        return blocks

    def _compose_section_editor(self, name: str, background: str) -> StyledContainer:
        study, id = self.study, f"section {name}\t"
        question_count = sum(
            question.section == name for question in study.state.questions.values()
        )
        heading = self.create_field(
            id,
            f"Section of {format_count(question_count, 'question')}",
            name,
            partial(study.rename_section, name),
        )
        text = self.create_markdown_field(
            id + "text", f"Background to {name}", background, partial(study.set_section, name)
        )
        blocks: list[Block] = [
            StyledContainer("name", "fields", [heading]),
            *self.build_message_blocks(id),
            text,
        ]
        if not question_count:
            remove = self.create_button(
                id + "remove", "Remove the section", partial(study.remove_section, name)
            )
            blocks.append(HorizontalContainer("remove", [remove]))
        return StyledContainer(id, "card", blocks)

    def _compose_interview_settings(self) -> list[Block]:
        state = self.study.state
        presets = {
            levels: _LEVEL_PRESETS.get(levels, "") for levels in (*_LEVEL_PRESETS, state.levels)
        }
        levels_by_key = {str(levels): levels for levels in presets}
        options = {
            str(levels): name + ", ".join(map(format_ordinal, levels))
            for levels, name in presets.items()
        }

        def set_levels(value: str) -> None:
            self.study.set_levels(levels_by_key[value])

        menus: list[Block] = [
            self.create_menu(
                "order", "Order", _ORDER_LABELS, state.order, partial(self._save_setting, "order")
            ),
            self.create_menu(
                "feedback",
                "Show truths",
                _FEEDBACK_LABELS,
                state.feedback,
                partial(self._save_setting, "feedback"),
            ),
            self.create_menu("levels", "Percentiles", options, str(state.levels), set_levels),
        ]
        messages = [
            block
            for name in ("order", "feedback", "levels")
            for block in self.build_message_blocks(name)
        ]
        hint = (
            "Seeds first lets experts have feedback before the targets. Seeing a truth locks that "
            "answer. The percentiles are fixed once anyone has answered."
        )
        return [StyledContainer("menus", "fields", menus), *messages, Text(hint, "quiet")]
