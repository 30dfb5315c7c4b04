"""The description of one field of the question editor."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class EditorFieldDefinition:
    """Describes a form field. With `options` it is a menu, whose first option is the default.

    Attributes:
        is_question_reference: Whether the field is a menu of the study's quantity questions.
        is_semantic: Whether a change to the field changes what the expert was asked.
        is_unit_dependent: Whether a unit conversion recomputes the field.
    """

    label: str
    hint: str = ""
    options: dict[str, str] = field(default_factory=dict)
    is_question_reference: bool = False
    is_semantic: bool = False
    is_unit_dependent: bool = False
