"""The user's config.toml: a table for each command, holding defaults for its options."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from typing import Any

import typer

from audiotag import home
from audiotag.errors import UsageError

SHARED_KEYS = ("jobs", "cluster", "format")
"""These may also stand at the top, for every command that has them."""
NEVER_BY_DEFAULT = ("write-tags", "clear", "overwrite")


def _mistake(key: str, problem: str) -> UsageError:
    return UsageError(f"{home.config_file()}: {key}: {problem}")


def _read() -> dict[str, Any]:
    try:
        return tomllib.loads(home.config_file().read_text(encoding="utf-8-sig"))
    except FileNotFoundError, NotADirectoryError:
        return {}
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UsageError(f"{home.config_file()}: not valid TOML in UTF-8: {error}") from error


def _plain(table: Mapping[str, Any]) -> dict[str, Any]:
    return {key.lower().replace("_", "-"): value for key, value in table.items()}


def _as_typed(value: Any, option: Any) -> Any:
    """A TOML value in the form that it has on the command line, where the shell would expand `~`."""
    if isinstance(value, dict):
        value = [f"{old}={new}" for old, new in value.items()]
    texts = [os.path.expanduser(str(item)) for item in (value if isinstance(value, list) else [value])]
    return texts if option.multiple else ",".join(texts)


def defaults_for(context: typer.Context, name: str, commands: Sequence[str]) -> dict[str, Any]:
    """The checked defaults of the command that is about to run, by parameter."""
    settings = _plain(_read())
    for key, value in settings.items():
        if key not in SHARED_KEYS and not (key in commands and isinstance(value, dict)):
            raise _mistake(key, f"unknown here; expected a table such as [tag], or {', '.join(SHARED_KEYS)}")
    parameters = context.command.get_command(context, name).params  # type: ignore[attr-defined]
    options = {
        flag[2:]: p for p in parameters for flag in (*p.opts, *p.secondary_opts) if flag.startswith("--")
    }
    given = [(key, key, settings[key]) for key in SHARED_KEYS if key in settings and key in options]
    given += [(f"{name}.{key}", key, value) for key, value in _plain(settings.get(name, {})).items()]
    defaults = {}
    for full_key, key, value in given:
        if key not in options:
            known = ", ".join(flag for flag in options if flag not in NEVER_BY_DEFAULT)
            raise _mistake(full_key, f"unknown key; [{name}] takes {known}")
        if key in NEVER_BY_DEFAULT:
            raise _mistake(full_key, f"--{key} changes files, so it works on the command line only")
        option = options[key]
        defaults[option.name] = _as_typed(value, option)
        try:
            checked = option.process_value(context, defaults[option.name])
        except typer.BadParameter as error:
            raise _mistake(full_key, error.message) from error
        if f"--{key}" in option.secondary_opts:  # no-albums = true
            defaults[option.name] = not checked
    return defaults


def added_to_configured(context: typer.Context, name: str, given: list[str] | None) -> list[str]:
    """For lists that protect something: the command line adds to the file's entries, never drops them."""
    return list(dict.fromkeys([*(context.default_map or {}).get(name, ()), *(given or ())]))
