"""Checks that a section runs on itself, so that the config and the Python API refuse the same values."""

from typing import Any, Literal, get_args, get_origin, get_type_hints

from catint_spark.errors import UserError


def require(holds: bool, key: str, value: object, allowed: str) -> None:
    if not holds:
        raise UserError(f"{key} is {value!r}, but must be {allowed}.")


def require_choices(section: str, settings: Any) -> None:
    """Every field that is typed as a Literal holds one of its values."""
    for name, kind in get_type_hints(type(settings)).items():
        if get_origin(kind) is Literal:
            value, choices = getattr(settings, name), get_args(kind)
            require(value in choices, f"{section}.{name}", value, "one of " + ", ".join(map(str, choices)))
