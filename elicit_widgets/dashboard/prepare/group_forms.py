"""The forms that create or edit a grid, a group or a derived quantity."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import count as count_from
from typing import Any

from elicit_widgets.dashboard.prepare.answer_policy import (
    create_answer_policy_radio_group,
    may_have_answers,
    validate_policy_selected,
)
from elicit_widgets.dashboard.prepare.question_editor import COMMON_FIELD_SPECS
from elicit_widgets.errors import InputError
from elicit_widgets.formats.tables.cells import cell_to_text
from elicit_widgets.formatting import format_count
from elicit_widgets.study.operations import grids
from elicit_widgets.ui.blocks import Block, HorizontalContainer, StyledContainer, Text
from elicit_widgets.ui.form_page import FormPage

FIELD_PREFIX = "together\t"


class GroupOrDerivedForm:
    """The base class of the forms for grids, groups and derived quantities.

    Args:
        item_id: The id of the item to edit, or "" to create one.
        on_close: Called with a status message when the form closes.
    """

    def __init__(self, page: FormPage, item_id: str, on_close: Callable[[str], None]) -> None:
        self._page, self._study, self._item_id, self._on_close = page, page.study, item_id, on_close
        self._initial_values: dict[str, str] = {}  # by field id

    def _get_field_text(self, id: str) -> str:
        """Return the typed text of the field `id`, or else its initial value."""
        return self._page.unsaved_text.get(
            FIELD_PREFIX + id, self._initial_values.get(id, "")
        ).strip()

    def _parse_number_field(self, id: str, label: str) -> float | None:
        return self._page.parse_number_field(self._get_field_text(id), label)

    def _create_field(self, id: str, label: str, hint: str = "", rows: int = 0) -> Block:
        return self._page.create_field(
            FIELD_PREFIX + id, label, self._initial_values.get(id, ""), hint=hint, rows=rows
        )

    def _create_menu(self, id: str, label: str, options: Mapping[str, str]) -> Block:
        return self._page.create_menu(
            FIELD_PREFIX + id, label, options, self._initial_values.get(id, "")
        )

    def _compose_fields(self) -> list[Block]:
        raise NotImplementedError

    def _save_form(self) -> str:
        """Write the form's values to the study, and return a status message."""
        raise NotImplementedError

    def compose(self) -> StyledContainer:
        button = partial(self._page.create_button, location="form")
        buttons: list[Block] = [
            button("save", "Save", lambda: self._on_close(self._save_form()), primary=True),
            button("cancel", "Cancel", partial(self._on_close, "")),
        ]
        blocks = [
            *self._compose_fields(),
            HorizontalContainer("steps", buttons),
            *self._page.build_message_blocks("form"),
        ]
        return StyledContainer(f"{type(self).__name__} {self._item_id}", "form", blocks)

    def _validate_or_generate_id(self, prefix: str) -> str:
        """Return the typed id, or if there is none, `prefix` plus the first unused number.

        Raise `InputError` if the typed id is already in use.
        """
        state = self._study.state
        used_ids = {*state.groups, *state.derived, *state.questions}
        if (typed_id := self._get_field_text("id")) in used_ids:
            raise InputError(f"The id {typed_id!r} is in use already.")
        return typed_id or next(
            candidate
            for candidate in (f"{prefix}{number}" for number in count_from(1))
            if candidate not in used_ids
        )

    def _group_may_have_answers(self) -> bool:
        """Return whether any question of the group may already have been answered."""
        state = self._study.state
        group = state.groups.get(self._item_id)
        return group is not None and any(
            may_have_answers(state, question_id) for question_id in group.questions
        )

    def _get_changed_fields(self, *ids: str) -> dict[str, Any]:
        """Return the text of each of the fields `ids` that differs from its initial value."""
        return {
            id: self._get_field_text(id)
            for id in ids
            if self._get_field_text(id) != self._initial_values[id]
        }

    def _compose_answer_policy_fields(self) -> list[Block]:
        has_new_unit = bool(self._get_changed_fields("unit"))
        blocks = [
            create_answer_policy_radio_group(
                self._page, FIELD_PREFIX + "fate", "What is this edit?", allow_convert=has_new_unit
            )
        ]
        if has_new_unit and self._get_field_text("fate") == "convert":
            label = (
                f"How many {self._get_field_text('unit')} make one {self._initial_values['unit']}?"
            )
            blocks.append(
                StyledContainer("factor", "fields", [self._create_field("factor", label)])
            )
        return blocks

    def _build_edit_group_kwargs(
        self, *text_field_ids: str, include_policy: bool
    ) -> dict[str, Any]:
        """Build the keyword arguments for `Study.edit_group` from the changed fields.

        An unedited total is omitted, so that a change of unit converts it.
        """
        changes = self._get_changed_fields(*text_field_ids)
        if self._get_changed_fields("total"):
            changes["total"] = self._parse_number_field("total", "Total")
        if include_policy:
            changes["answers"] = validate_policy_selected(self._get_field_text("fate"))
            if changes["answers"] == "convert":
                changes["factor"] = self._parse_number_field("factor", "The factor")
        return changes

    def _compose_id_field(self) -> list[Block]:
        return (
            []
            if self._item_id
            else [self._create_field("id", "Id", "A short name, or leave it empty")]
        )


class QuestionGridForm(GroupOrDerivedForm):
    """Creates or edits a grid, which generates a question for each row and column from one
    template.
    """

    def __init__(self, page: FormPage, item_id: str, on_close: Callable[[str], None]) -> None:
        super().__init__(page, item_id, on_close)
        self._initial_values = {"scale": "linear"}
        if grid := page.study.state.groups.get(item_id):
            rows, columns = map("\n".join, grids.list_row_and_column_names(grid.cells))
            unit = page.study.state.questions[grid.questions[0]].unit
            self._initial_values = {
                "wording": grid.wording,
                "rows": rows,
                "columns": columns,
                "unit": unit,
            }
            self._initial_values |= {"title": grid.title, "total": cell_to_text(grid.total or "")}

    def _parse_axis_labels(self, id: str) -> list[str]:
        return [
            line.strip()
            for line in self._get_field_text(id).replace("\t", "\n").splitlines()
            if line.strip()
        ]

    def _needs_answer_policy(self) -> bool:
        if not self._group_may_have_answers():
            return False
        has_changed_shares = self._initial_values["total"] and any(
            set(self._parse_axis_labels(axis)) != set(self._initial_values[axis].splitlines())
            for axis in ("rows", "columns")
        )
        has_renames = self._infer_label_renames("rows") or self._infer_label_renames("columns")
        return bool(
            self._get_changed_fields("wording", "unit", "total")
            or has_renames
            or has_changed_shares
        )

    def _infer_label_renames(self, axis: str) -> dict[str, str]:
        """Map each renamed label on `axis`, which is "rows" or "columns", to its new label."""
        return grids.infer_renames(
            self._initial_values[axis].splitlines(), self._parse_axis_labels(axis)
        )

    def _compose_fields(self) -> list[Block]:
        hint = "How much ice will {row} have lost by {column}?"
        axis_fields = [
            self._create_field(id, id.capitalize(), "One on each line", 4)
            for id in ("rows", "columns")
        ]
        details = [
            *self._compose_id_field(),
            self._create_field("title", "Heading", "By default, the wording"),
        ]
        details.append(self._create_field("unit", "Unit"))
        for id in (
            () if self._item_id else ("section", "scale", "sign", "lower_bound", "upper_bound")
        ):
            spec = COMMON_FIELD_SPECS[id]
            details.append(
                self._create_menu(id, spec.label, spec.options)
                if spec.options
                else self._create_field(id, spec.label, spec.hint)
            )
        details.append(self._create_field("total", "Total", "If they are shares of a whole"))
        blocks = [
            self._create_field("wording", "Wording, with {row} and {column}", hint, 2),
            StyledContainer("sides", "fields", axis_fields),
            StyledContainer("details", "fields", details),
        ]
        if self._needs_answer_policy():
            renames = [
                *self._infer_label_renames("rows").items(),
                *self._infer_label_renames("columns").items(),
            ]
            blocks += [Text(f"“{old}” becomes “{new}”.", "note") for old, new in renames]
            blocks += self._compose_answer_policy_fields()
        return blocks

    def _save_form(self) -> str:
        rows, columns = self._parse_axis_labels("rows"), self._parse_axis_labels("columns")
        if not self._item_id:
            grid = self._study.add_grid(
                self._validate_or_generate_id("G"),
                self._get_field_text("wording"),
                rows,
                columns,
                bounds=[
                    self._parse_number_field(id, COMMON_FIELD_SPECS[id].label)
                    for id in ("lower_bound", "upper_bound")
                ],
                total=self._parse_number_field("total", "Total"),
                sign=self._get_field_text("sign") or None,
                **{id: self._get_field_text(id) for id in ("title", "section", "unit", "scale")},
            )
            return f"Added {format_count(len(grid.questions), 'question')}, at the end of the list."
        changes = self._build_edit_group_kwargs(
            "wording", "unit", "title", include_policy=self._needs_answer_policy()
        )
        self._study.edit_group(self._item_id, rows=rows, columns=columns, **changes)
        return "Saved."


class QuestionGroupForm(GroupOrDerivedForm):
    """Creates or edits a group of existing questions."""

    def __init__(self, page: FormPage, item_id: str, on_close: Callable[[str], None]) -> None:
        super().__init__(page, item_id, on_close)
        self._member_ids: list[str] = []
        if group := page.study.state.groups.get(item_id):
            self._member_ids = list(group.questions)
            total = cell_to_text(group.total or "")
            self._initial_values = {
                "title": group.title,
                "total": total,
                "parent": group.parent or "",
            }
            self._initial_values["unit"] = page.study.state.questions[group.questions[0]].unit

    def _get_ungrouped_question_captions(self) -> dict[str, str]:
        """Return the captions, by id, of the percentile questions that belong to no group."""
        state = self._study.state
        other_groups = (group for group in state.groups.values() if group.id != self._item_id)
        grouped_ids = {
            *self._member_ids,
            *(question_id for group in other_groups for question_id in group.questions),
        }
        candidates = (
            question
            for question in state.questions.values()
            if question.kind_definition.takes_percentiles
        )
        return {
            question.id: question.caption
            for question in candidates
            if question.id not in grouped_ids
        }

    def _add_selected_questions(self) -> None:
        available_ids, first_id, last_id = (
            list(self._get_ungrouped_question_captions()),
            self._get_field_text("first"),
            self._get_field_text("last"),
        )
        if first_id not in available_ids:
            raise InputError("Choose a question to add.")
        start, end = sorted(
            [
                available_ids.index(first_id),
                available_ids.index(last_id if last_id in available_ids else first_id),
            ]
        )
        self._member_ids += available_ids[start : end + 1]
        self._page.discard_unsaved_text(FIELD_PREFIX + "first")
        self._page.discard_unsaved_text(FIELD_PREFIX + "last")

    def _compose_fields(self) -> list[Block]:
        page, questions, available = (
            self._page,
            self._study.state.questions,
            self._get_ungrouped_question_captions(),
        )
        self._member_ids = [
            question_id for question_id in self._member_ids if question_id in questions
        ]
        parents = {
            question.id: question.caption
            for question in questions.values()
            if question.kind_definition.gives_percentiles and question.id not in self._member_ids
        }
        details = [
            *self._compose_id_field(),
            self._create_field("title", "Heading", "As the experts will read it"),
            *([self._create_field("unit", "Unit")] if self._item_id else []),
            self._create_field("total", "Total", "If they are shares, such as 100"),
            self._create_menu("parent", "In a tree, it hangs from", {"": "Nothing"} | parents),
        ]
        rows: list[Block] = [
            HorizontalContainer(
                question_id,
                [
                    Text(questions[question_id].caption),
                    page.create_button(
                        f"drop {question_id}",
                        "Take out",
                        partial(self._member_ids.remove, question_id),
                        name=f"Take out {question_id}",
                    ),
                ],
            )
            for question_id in self._member_ids
        ]
        selection_menus = [
            self._create_menu("first", "Add the question", {"": "Choose…"} | available),
            self._create_menu("last", "And all up to", {"": "Just that one"} | available),
        ]
        return [
            StyledContainer("details", "fields", details),
            StyledContainer("members", "members", rows),
            StyledContainer("picking", "fields", selection_menus),
            page.create_button("add", "Add to the group", self._add_selected_questions, "form"),
            *(self._compose_answer_policy_fields() if self._needs_answer_policy() else []),
        ]

    def _needs_answer_policy(self) -> bool:
        if not self._group_may_have_answers():
            return False
        has_new_parent = self._initial_values["parent"] not in ("", self._get_field_text("parent"))
        members = {*self._member_ids, *filter(None, [self._get_field_text("first")])}
        has_changed_members = members != set(self._study.state.groups[self._item_id].questions)
        if self._initial_values["total"] and (
            has_changed_members or self._get_changed_fields("total")
        ):
            return True
        return has_new_parent or bool(self._get_changed_fields("unit"))

    def _save_form(self) -> str:
        if self._get_field_text("first"):
            self._add_selected_questions()
        parent = self._get_field_text("parent") or None
        if self._item_id:
            changes = self._build_edit_group_kwargs(
                "title", "unit", include_policy=self._needs_answer_policy()
            )
            self._study.edit_group(
                self._item_id, questions=self._member_ids, parent=parent, **changes
            )
        else:
            title, total = self._get_field_text("title"), self._parse_number_field("total", "Total")
            group_id = self._validate_or_generate_id("G")
            self._study.add_group(
                group_id, self._member_ids, title=title, total=total, parent=parent
            )
        return "Saved."


class DerivedQuantityForm(GroupOrDerivedForm):
    """Creates or edits a derived quantity, which is a weighted sum or a product of results."""

    def __init__(self, page: FormPage, item_id: str, on_close: Callable[[str], None]) -> None:
        super().__init__(page, item_id, on_close)
        self._initial_values = {"how": "add"}
        if derived := page.study.state.derived.get(item_id):
            self._initial_values = {
                "how": "add" if derived.add else "multiply",
                "title": derived.title,
            }
            self._initial_values |= {"unit": derived.unit, "factor": cell_to_text(derived.factor)}
            for index, input_id in enumerate(derived.add or derived.multiply):
                self._initial_values |= {
                    f"input {index}": input_id,
                    f"weight {index}": cell_to_text(derived.add.get(input_id, 1.0)),
                }

    def _list_filled_input_indices(self) -> list[int]:
        """Return the indices of the menus in which an input is selected."""
        ids = {
            *self._initial_values,
            *(
                id.removeprefix(FIELD_PREFIX)
                for id in self._page.unsaved_text
                if id.startswith(FIELD_PREFIX)
            ),
        }
        return sorted(
            int(id.split()[1]) for id in ids if id.startswith("input ") and self._get_field_text(id)
        )

    def _compose_fields(self) -> list[Block]:
        state = self._study.state
        options = {"": "Choose…"}
        options |= {
            derived_id: derived.heading
            for derived_id, derived in state.derived.items()
            if derived_id != self._item_id
        }
        options |= {
            question.id: question.caption
            for question in state.questions.values()
            if question.kind_definition.gives_percentiles
        }
        details = [
            *self._compose_id_field(),
            self._create_field("title", "Title", "For charts and the report"),
            self._create_field("unit", "Unit"),
            self._create_menu("how", "It is", {"add": "A weighted sum", "multiply": "A product"}),
        ]
        blocks: list[Block] = [StyledContainer("details", "fields", details)]
        for index in range(max(2, 2 + max(self._list_filled_input_indices(), default=0))):
            term = [self._create_menu(f"input {index}", f"Input {index + 1}", options)]
            if self._get_field_text("how") == "add":
                term.append(
                    self._create_field(
                        f"weight {index}", f"Weight {index + 1}", "1, or −1 to take it away"
                    )
                )
            blocks.append(StyledContainer(f"term {index}", "fields", term))
        factor = self._create_field("factor", "Then multiply by", "1, or 0.01 if an input is in %")
        return [*blocks, StyledContainer("factor", "fields", [factor])]

    def _save_form(self) -> str:
        input_ids = {
            index: self._get_field_text(f"input {index}")
            for index in self._list_filled_input_indices()
        }
        terms: dict[str, Any] = {"multiply": list(input_ids.values())}
        if self._get_field_text("how") == "add":
            weights = dict.fromkeys(input_ids.values(), 0.0)
            for index, input_id in input_ids.items():
                weight = self._parse_number_field(f"weight {index}", f"Weight {index + 1}")
                weights[input_id] += 1 if weight is None else weight
            terms = {"add": weights}
        factor = self._parse_number_field("factor", "The multiplier")
        self._study.add_derived(
            self._item_id or self._validate_or_generate_id("D"),
            factor=1 if factor is None else factor,
            title=self._get_field_text("title"),
            unit=self._get_field_text("unit"),
            **terms,
        )
        return "Saved."
