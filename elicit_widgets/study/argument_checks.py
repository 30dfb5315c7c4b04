"""Decorators that turn an invalid call of a public function into a `CallSignatureError`."""

import inspect
from collections.abc import Callable
from functools import wraps
from os import PathLike
from typing import Any

from elicit_widgets.errors import CallSignatureError
from elicit_widgets.study.keyword_errors import build_unknown_keyword_error
from elicit_widgets.study.storage.journal import EventJournal


def _validate_is_study(argument: object, function_name: str) -> None:
    # `Study` imports this module, so it is recognized by its journal and not by its class.
    if isinstance(getattr(argument, "journal", None), EventJournal):
        return
    advice = "ew.read makes one from files or a DataFrame."
    if isinstance(argument, str | PathLike):
        advice = (
            f"Open it first, with ew.read({str(argument)!r}), or ew.Study to save changes to it."
        )
    elif "correction" in getattr(argument, "attrs", {}):
        advice = "For a study of corrected answers, use ew.corrected in place of ew.correct."
    raise CallSignatureError(
        f"{function_name} takes a Study, not a {type(argument).__name__}. {advice}"
    )


def with_argument_validation[**P, T](
    function: Callable[P, T], *, is_method: bool = False
) -> Callable[P, T]:
    """Decorate `function` to reject unknown keywords, and a `study` argument that is no `Study`.

    With `is_method`, the first parameter is the instance, whatever its name, and is not validated.
    """
    # inspect.signature would evaluate the annotations, and so load the lazy imports in them.
    code = inspect.unwrap(function).__code__
    parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    if is_method:
        parameters = ("self", *parameters[1:])
    function_name = function.__qualname__.removesuffix(".__init__").rpartition(".")[2]
    keywords = [name for name in parameters if name != "self"]
    has_var_keywords = bool(code.co_flags & inspect.CO_VARKEYWORDS)
    study_index = parameters.index("study") if "study" in parameters else None

    @wraps(function)
    def call_validated(*args: P.args, **kwargs: P.kwargs) -> T:
        for keyword in kwargs:
            if keyword not in keywords and not has_var_keywords:
                raise build_unknown_keyword_error(keyword, keywords, function_name)
        if "study" in kwargs:
            _validate_is_study(kwargs["study"], function_name)
        elif study_index is not None and study_index < len(args):
            _validate_is_study(args[study_index], function_name)
        return function(*args, **kwargs)

    return call_validated


def with_method_argument_validation[T](cls: type[T]) -> type[T]:
    """Apply `with_argument_validation` to the constructor and the public methods of `cls`."""
    methods: list[tuple[str, Any]] = inspect.getmembers_static(cls, inspect.isfunction)
    for name, method in methods:
        if name == "__init__" or not name.startswith("_"):
            setattr(cls, name, with_argument_validation(method, is_method=True))
    return cls
