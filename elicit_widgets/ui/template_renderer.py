"""Renders Jinja templates as HTML or SVG. Values that are not `Markup` are escaped."""

import re
from typing import Any

import jinja2

_INVALID_XML_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]")


def replace_control_characters(text: str) -> str:
    """Replace each character of `text` that is invalid in XML with a space."""
    return _INVALID_XML_CHARACTERS.sub(" ", text)


class TemplateRenderer:
    """Renders the files in the `templates` directory of a package.

    Args:
        package_name: The dotted name of the package.
        **global_values: The variables that every template can use.
    """

    def __init__(self, package_name: str, **global_values: Any) -> None:
        self._environment = jinja2.Environment(
            loader=jinja2.PackageLoader(package_name),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._environment.globals |= global_values

    def render_template(self, name: str, **values: Any) -> str:
        """Render the template `name` with `values`, replacing characters that XML forbids."""
        return replace_control_characters(self._environment.get_template(name).render(values))
