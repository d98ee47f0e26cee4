"""Plugin options: between `name:key=value,...` and the fields of a dataclass."""

import dataclasses
import math
import re
import types
import typing
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from audiotag.errors import UsageError

_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_WANTED = {bool: "true or false", int: "a whole number", float: "a number"}


def listed(given: str | Iterable[str]) -> list[str]:
    """For an argument that takes several texts. One text alone is one item, not its letters."""
    return [given] if isinstance(given, str) else list(given)


def split(text: str) -> tuple[str, dict[str, str]]:
    """`"svm:kernel=rbf,c=2"` -> `("svm", {"kernel": "rbf", "c": "2"})`. A value may hold commas."""
    name, _, rest = text.partition(":")
    given: dict[str, str] = {}
    for item in filter(str.strip, re.split(r",(?=\s*[\w-]+\s*=)", rest)):
        key, equals, value = item.partition("=")
        if not equals:
            raise UsageError(f"{text!r}: write options as {name}:key=value,key=value")
        given[key.strip().replace("-", "_")] = value.strip()
    return name.strip(), given


def _fields(cls: Any) -> list[dataclasses.Field[Any]]:
    return [f for f in dataclasses.fields(cls) if f.init] if dataclasses.is_dataclass(cls) else []


def defaults(cls: type) -> dict[str, Any]:
    """Each option of a plugin class, with its default."""
    return {f.name: f.default for f in _fields(cls)}


def values(impl: object) -> dict[str, Any]:
    """Each option of a built plugin, with its value."""
    return {f.name: getattr(impl, f.name) for f in _fields(impl)}


def spell(name: str, cls: type, given: Mapping[str, Any]) -> str:
    """The shortest text that builds the same plugin."""
    usual = defaults(cls)
    changed = ",".join(f"{key}={value}" for key, value in given.items() if value != usual[key])
    return f"{name}:{changed}" if changed else name


def _convert(text: str, hint: Any) -> Any:
    """Raises ValueError with a description of what was wanted."""
    if isinstance(hint, typing.TypeAliasType):
        return _convert(text, hint.__value__)
    if isinstance(hint, types.UnionType):
        return None if text.lower() == "none" else _convert(text, typing.get_args(hint)[0])
    if typing.get_origin(hint) is Literal:
        choices = typing.get_args(hint)
        for choice in choices:
            if str(choice).lower() == text.lower():
                return choice
        raise ValueError(" or ".join(map(str, choices)))
    try:
        value = _BOOLEANS[text.lower()] if hint is bool else hint(text)
    except KeyError, ValueError:
        raise ValueError(_WANTED[hint]) from None
    if hint is float and not math.isfinite(value):
        raise ValueError(_WANTED[hint])
    return value


def construct(name: str, cls: type, given: Mapping[str, Any]) -> Any:
    """Build `cls`, converting the values that are text to their fields' types."""
    known = {key.lower(): key for key in defaults(cls)}
    hints = typing.get_type_hints(cls) if given else {}
    arguments = {}
    for typed_key, value in given.items():
        key = known.get(typed_key.lower())
        if key is None:
            choices = ", ".join(known.values()) or "none"
            raise UsageError(f"{name} has no option {typed_key!r}; its options: {choices}")
        try:
            arguments[key] = _convert(value, hints[key]) if isinstance(value, str) else value
        except ValueError as wanted:
            raise UsageError(f"{name}: {key} must be {wanted}, not {value!r}") from None
    try:
        return cls(**arguments)
    except ValueError as error:
        raise UsageError(f"{name}: {error}") from error
