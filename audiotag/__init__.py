"""audiotag's Python API. Each name loads on first use, so importing the package costs nothing."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from audiotag.errors import AudiotagError as AudiotagError
    from audiotag.errors import FileError as FileError
    from audiotag.errors import Skip as Skip
    from audiotag.errors import UsageError as UsageError
    from audiotag.learning.evaluation import evaluate as evaluate
    from audiotag.learning.extract import extract as extract
    from audiotag.learning.tagger import list_taggers as list_taggers
    from audiotag.learning.tagger import load_tagger as load_tagger
    from audiotag.learning.training import train as train
    from audiotag.matching import Matcher as Matcher
    from audiotag.matching import evaluate_matching as evaluate_matching
    from audiotag.matching import match as match
    from audiotag.metadata import list_runs as list_runs
    from audiotag.metadata import read_tags as read_tags
    from audiotag.metadata import undo as undo
    from audiotag.tagging.results import TagResult as TagResult
    from audiotag.tagging.run import tag as tag
    from audiotag.tagging.timeline import explain as explain

__version__ = "0.5.1"

_API = {
    "errors": ("AudiotagError", "FileError", "Skip", "UsageError"),
    "learning.evaluation": ("evaluate",),
    "learning.extract": ("extract",),
    "learning.tagger": ("list_taggers", "load_tagger"),
    "learning.training": ("train",),
    "matching": ("Matcher", "evaluate_matching", "match"),
    "metadata": ("list_runs", "read_tags", "undo"),
    "tagging.results": ("TagResult",),
    "tagging.run": ("tag",),
    "tagging.timeline": ("explain",),
}
_MODULES = {name: module for module, names in _API.items() for name in names}


def __dir__() -> list[str]:
    return sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'audiotag' has no attribute {name!r}")
    return getattr(importlib.import_module(f"audiotag.{_MODULES[name]}"), name)
