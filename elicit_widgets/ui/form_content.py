"""The values of a form's fields."""

import msgspec


class FormValues(msgspec.Struct, frozen=True):
    """The values of one question's fields, which js/src/controls reads and writes.

    Attributes:
        value: The number in each field, or None where there is none.
        typed: The raw text of each field, but only while some field's text is not a number.
        finished: Whether the fields form a complete, valid answer.
        rationale: The expert's reasoning.
    """

    value: tuple[float | None, ...] = ()
    typed: tuple[str, ...] = ()
    finished: bool = False
    rationale: str = ""

    @property
    def is_empty(self) -> bool:
        return not self.typed and all(field is None for field in self.value)
