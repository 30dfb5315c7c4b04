"""The Prepare tab's list of grids, groups and derived quantities."""

from collections.abc import Callable
from functools import partial

from elicit_widgets.dashboard.prepare.group_forms import (
    FIELD_PREFIX,
    DerivedQuantityForm,
    GroupOrDerivedForm,
    QuestionGridForm,
    QuestionGroupForm,
)
from elicit_widgets.formatting import format_count, format_quantity
from elicit_widgets.question_views.joint.derived import format_formula
from elicit_widgets.ui.blocks import Block, HorizontalContainer, StyledContainer, Text
from elicit_widgets.ui.form_page import FormPage

_HELP_TEXT = (
    "A grid asks one wording for many rows and columns, in one table. A group does the same for "
    "questions that you have, and can make them shares of a total, or branches of an event tree. A "
    "derived quantity adds or multiplies results."
)


class GroupAndDerivedList:
    """Lists the study's grids, groups and derived quantities, and opens their forms."""

    def __init__(self, page: FormPage) -> None:
        self._page, self._study = page, page.study
        self._form: GroupOrDerivedForm | None = None

    def compose_toolbar(self) -> list[Block]:
        form_classes = {
            "New grid": QuestionGridForm,
            "New group": QuestionGroupForm,
            "New derived quantity": DerivedQuantityForm,
        }
        return [
            self._page.create_button(label, label, partial(self._open_form, form_class, ""))
            for label, form_class in form_classes.items()
        ]

    def _open_form(self, form_class: type[GroupOrDerivedForm], item_id: str) -> None:
        self._page.discard_unsaved_text(FIELD_PREFIX)
        self._form = form_class(self._page, item_id, self._close_form)

    def _close_form(self, message: str) -> None:
        self._page.discard_unsaved_text(FIELD_PREFIX)
        self._form = None
        if message:
            self._page.show_message("groups", message)

    def compose(self) -> list[Block]:
        state, blocks = self._study.state, self._page.build_message_blocks("groups")
        if self._form:
            blocks.append(self._form.compose())
        elif not state.groups and not state.derived:
            blocks.append(Text(_HELP_TEXT, "note"))
        items: list[Block] = []
        for item_id, group in state.groups.items():
            details = [
                "grid" if group.cells else "group",
                format_count(len(group.questions), "question"),
            ]
            if group.total is not None:
                details.append(
                    f"total "
                    f"{format_quantity(group.total, state.questions[group.questions[0]].unit)}"
                )
            if group.parent:
                details.append(f"hangs from {state.questions[group.parent].label}")
            edit = partial(
                self._open_form, QuestionGridForm if group.wording else QuestionGroupForm, item_id
            )
            remove = partial(self._study.remove_group, item_id)
            items.append(
                self._compose_row(
                    f"group {item_id}", group.heading, details, edit, "Ungroup", remove
                )
            )
        for item_id, derived in state.derived.items():
            edit, remove = (
                partial(self._open_form, DerivedQuantityForm, item_id),
                partial(self._study.remove_derived, item_id),
            )
            details = [f"{item_id} = {format_formula(derived)}", derived.unit]
            items.append(
                self._compose_row(
                    f"derived {item_id}", derived.heading, details, edit, "Remove", remove
                )
            )
        return [*blocks, StyledContainer("groups", "list", items)]

    def _compose_row(
        self,
        id: str,
        title: str,
        details: list[str],
        on_edit: Callable[[], object],
        remove_label: str,
        on_remove: Callable[[], object],
    ) -> StyledContainer:
        page = self._page
        text_blocks: list[Block] = [
            Text(title, "heading"),
            Text(" · ".join(filter(None, details)), "quiet"),
        ]
        buttons: list[Block] = [
            page.create_button(f"{label} {id}", label, action, id, name=f"{label} {title}")
            for label, action in (("Edit", on_edit), (remove_label, on_remove))
        ]
        return StyledContainer(
            id,
            "item",
            [
                StyledContainer("words", "text-block", text_blocks),
                HorizontalContainer("steps", buttons),
                *page.build_message_blocks(id),
            ],
        )
