"""Where audiotag keeps its state. `AUDIOTAG_HOME`, when set, holds all of it."""

import os
from pathlib import Path

import platformdirs


def _root(usual: Path) -> Path:
    home = os.environ.get("AUDIOTAG_HOME")
    return Path(home).expanduser().absolute() if home else usual


def _created(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def data_dir(name: str) -> Path:
    """A folder, created on demand, for what must last: "journal", "taggers", "weights", "indexes"."""
    return _created(_root(platformdirs.user_data_path("audiotag", appauthor=False)) / name)


def cache_dir(name: str) -> Path:
    """A folder, created on demand, for what may be deleted at any time: "cache", "downloads"."""
    return _created(_root(platformdirs.user_cache_path("audiotag", appauthor=False)) / name)


def config_file() -> Path:
    """The user's settings, which need not exist."""
    return _root(platformdirs.user_config_path("audiotag", appauthor=False)) / "config.toml"
