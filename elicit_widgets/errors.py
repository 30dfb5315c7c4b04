"""Exceptions and warnings whose messages are written for users, and argument validators."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Raised for invalid input. The message names the cause, and no data was changed.

    Args:
        message: The explanation, which is suitable for both the UI and the Python API.
        keyword_hint: A sentence about keyword arguments or command options, which the UI omits.

    Examples:
        >>> import elicit_widgets as ew
        >>> try:
        ...     ew.Study().remove_expert("E1")
        ... except ew.InputError as error:
        ...     print(error)
        The study has no expert 'E1'.
    """

    def __init__(self, message: str, keyword_hint: str = "") -> None:
        super().__init__(f"{message} {keyword_hint}".strip())
        self.message, self.keyword_hint = message, keyword_hint


class CallSignatureError(InputError, TypeError):
    """Raised for an unknown keyword argument, or for a `study` argument that is not a `Study`."""


class StorageError(OSError):
    """Raised if the study file cannot be read, or if a file cannot be written and is unchanged.

    Examples:
        >>> import elicit_widgets as ew
        >>> try:
        ...     study = ew.Study("missing-directory/workshop.elicit")
        ... except ew.StorageError:
        ...     print("Not saved")
        Not saved
    """


@contextmanager
def translate_write_errors(target: object, *library_errors: type[Exception]) -> Iterator[None]:
    """Raise `StorageError`, naming `target`, for an `OSError` or one of `library_errors`."""
    error_types: tuple[type[Exception], ...] = (OSError, *library_errors)
    try:
        yield
    except StorageError:
        raise
    except error_types as error:
        cause = getattr(error, "strerror", None) or error
        raise StorageError(f"{target} could not be written: {cause}.") from error


def format_error_message(error: Exception) -> str:
    """Return the message of `error` without its keyword hint, for display in the UI."""
    return error.message if isinstance(error, InputError) else str(error)


def validate_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Raise `InputError`, naming the parameter `name`, unless `value` is in `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def validate_count(name: str, value: object, maximum: int) -> None:
    """Raise `InputError`, naming `name`, unless `value` is an integer from 1 to `maximum`."""
    if value not in range(1, maximum + 1):
        raise InputError(f"{name} must be a whole number from 1 to {maximum:,}, not {value!r}.")


class CorrectionNote(UserWarning):
    """Warns that a bias correction has no solution, or that its result is implausible.

    Examples:
        >>> import warnings
        >>> import elicit_widgets as ew
        >>> with warnings.catch_warnings(action="ignore", category=ew.CorrectionNote):
        ...     table = ew.correct(ew.simulated_workshop())
    """


class FileNote(UserWarning):
    """Warns that a file reader or writer omitted some data, or that an answer cannot be scored.

    Examples:
        >>> import warnings
        >>> import elicit_widgets as ew
        >>> with warnings.catch_warnings(action="ignore", category=ew.FileNote):
        ...     _ = ew.write(ew.simulated_workshop(), "simulated.csv", overwrite=True)
    """
