"""The base class of the standalone input widgets."""

from typing import Any

import msgspec
import traitlets

from elicit_widgets.ui.blocks import QuestionForm
from elicit_widgets.ui.commands import Command, EditAnswer
from elicit_widgets.ui.form_content import FormValues
from elicit_widgets.widgets.channel import CommandChannelWidget


class StandaloneInputWidget(CommandChannelWidget):
    """An answer form that is used without a study, through its `value` trait."""

    _kind = traitlets.Unicode("input").tag(sync=True)

    value = traitlets.Any(help="Follows every keystroke and drag, and can be set.")
    disabled = traitlets.Bool(False, help="Show the value, and allow no edit.")

    def __init__(self, spec: dict[str, Any], value: object, **options: Any) -> None:
        self._spec, self._content = spec, FormValues()
        super().__init__(self._handle_command, **options)
        self.value = value
        self._render_form()

    def _parse_value(self, value: Any) -> Any:
        """Validate `value`, and return it in canonical form."""
        raise NotImplementedError

    def _get_field_values(self) -> tuple[float | None, ...]:
        """Return `self.value` as the contents of the form's fields."""
        raise NotImplementedError

    def _form_content_to_value(self, content: FormValues) -> Any:
        """Return the `value` that the form's `content` represents."""
        raise NotImplementedError

    @traitlets.validate("value")
    def _validate_value(self, proposal: Any) -> Any:
        return self._parse_value(proposal.value)

    @traitlets.observe("value", "disabled")
    def _sync_form_with_traits(self, _change: object) -> None:
        if self.value != self._parse_value(self._form_content_to_value(self._content)):
            self._content = FormValues(self._get_field_values(), finished=bool(self.value))
        self._render_form()

    def _handle_command(self, command: Command) -> None:
        if isinstance(command, EditAnswer):
            self._content = command.content
            self.value = self._form_content_to_value(command.content)
            self._render_form()

    def _render_form(self) -> None:
        form = QuestionForm("", self._spec, self._content, not self.disabled, what_if=True)
        self.send_view_state(msgspec.to_builtins(form))
