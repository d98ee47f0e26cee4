"""Finds the installed plugins, and builds one from `NAME:key=value,...`."""

import difflib
import functools
import hashlib
import json
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from typing import Any, Literal

import pluggy

from audiotag import options
from audiotag.errors import AudiotagError, UsageError, describe, log
from audiotag.plugin import (
    Dataset,
    DatasetSpec,
    DownloadSpec,
    Feature,
    FeatureSpec,
    Hooks,
    ModelSpec,
    Spec,
    TaggerSpec,
)

type Kind = Literal["feature", "model", "dataset", "download", "tagger"]
SPEC_TYPES: dict[Kind, type] = {
    "feature": FeatureSpec,
    "model": ModelSpec,
    "dataset": DatasetSpec,
    "download": DownloadSpec,
    "tagger": TaggerSpec,
}


@dataclass(frozen=True)
class Registered:
    """A spec, and the distribution that supplied it."""

    kind: Kind
    spec: Any
    package: str


@dataclass
class Registry:
    """Everything that the entry points offer, and what was wrong with any of them."""

    entries: list[Registered] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def specs(self, kind: Kind) -> dict[str, Any]:
        """By name. Of a feature's revisions, the newest."""
        found = [entry.spec for entry in self.entries if entry.kind == kind]
        return {spec.name: spec for spec in sorted(found, key=lambda spec: (spec.name, _revision(spec)))}

    def find(self, kind: Kind, name: str, revision: int | None = None) -> Any:
        """The spec of that name, or a UsageError that lists the choices."""
        specs = self.specs(kind)
        if name not in specs:
            close = difflib.get_close_matches(name.lower(), specs, n=1)
            hint = f"did you mean {close[0]!r}? " if close else ""
            raise UsageError(f"unknown {kind} {name!r}; {hint}installed: {', '.join(specs) or 'none'}")
        if revision is None:
            return specs[name]
        for entry in self.entries:
            if (entry.kind, entry.spec.name, _revision(entry.spec)) == (kind, name, revision):
                return entry.spec
        raise AudiotagError(f"revision {revision} of {kind} {name!r} is not installed; upgrade its plugin")

    def add(self, module: object, package: str) -> None:
        """Call one module's hooks. Raises whatever they raise, and then adds nothing."""
        manager = pluggy.PluginManager("audiotag")
        manager.add_hookspecs(Hooks)
        manager.register(module)
        manager.check_pending()
        offered = [
            Registered(kind, spec, package)
            for kind in SPEC_TYPES
            for specs in getattr(manager.hook, f"audiotag_{kind}s")()
            for spec in specs
        ]
        for new in offered:
            if not isinstance(new.spec, SPEC_TYPES[new.kind]):
                raise TypeError(f"audiotag_{new.kind}s returned {new.spec!r}")
        for new in offered:
            rival = next((old for old in self.entries if _clash(old, new)), None)
            if rival:
                self.problems.append(
                    f"{new.kind} {new.spec.name!r} of {package} is ignored: {rival.package} has that name"
                )
            else:
                self.entries.append(new)


def _revision(spec: object) -> int:
    return getattr(spec, "revision", 1)


def _clash(old: Registered, new: Registered) -> bool:
    same_name = (old.kind, old.spec.name) == (new.kind, new.spec.name)
    return same_name and (old.package != new.package or _revision(old.spec) == _revision(new.spec))


@functools.cache
def installed() -> Registry:
    """The registry. Our own plugins come first, so that no other package can take their names."""
    registry = Registry()
    points = [(point.dist.name if point.dist else "?", point) for point in entry_points(group="audiotag")]
    for package, point in sorted(points, key=lambda pair: (pair[0] != "audiotag", pair[0], pair[1].name)):
        try:
            registry.add(point.load(), package)
        except (Exception, SystemExit) as error:
            registry.problems.append(f"plugin {point.name!r} of {package} is broken: {describe(error)}")
    for problem in registry.problems:
        log.warning(problem)
    return registry


def load_target(spec: Spec) -> Any:
    """Import what a spec points at."""
    try:
        return pkgutil.resolve_name(spec.target)
    except Exception as error:
        raise AudiotagError(f"plugin {spec.name!r} is broken: {describe(error)}") from error


@dataclass(frozen=True, eq=False)
class Plugin[T]:
    """A built plugin (`impl`), with what is needed to build it again elsewhere."""

    kind: Kind
    spec: Any
    options: dict[str, Any]
    """Every option, defaults included."""
    impl: T

    @property
    def name(self) -> str:
        return str(self.spec.name)

    def __str__(self) -> str:
        """As a user would type it."""
        return options.spell(self.name, type(self.impl), self.options)

    def to_json(self) -> dict[str, Any]:
        """What `rebuild` needs, apart from a feature's `files()`."""
        return {"name": self.name, "revision": _revision(self.spec), "options": self.options}

    @functools.cached_property
    def key(self) -> str:
        """Equal for two plugins exactly when they compute the same thing."""
        weights = self.impl.fingerprint() if isinstance(self.impl, Feature) else ""
        text = json.dumps([self.to_json(), weights], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:20]

    def __reduce__(self) -> tuple[Any, ...]:
        files = self.impl.files() if isinstance(self.impl, Feature) else {}
        return rebuild, (self.kind, self.to_json(), files)


def _build(kind: Kind, spec: Spec, given: Mapping[str, Any], files: Mapping[str, bytes]) -> Plugin[Any]:
    impl = options.construct(spec.name, load_target(spec), given)
    if files:
        impl.restore(files)
    return Plugin(kind, spec, options.values(impl), impl)


def _parse(kind: Kind, text: str) -> Plugin[Any]:
    name, given = options.split(text)
    return _build(kind, installed().find(kind, name), given, {})


def rebuild(kind: Kind, saved: Mapping[str, Any], files: Mapping[str, bytes] | None = None) -> Plugin[Any]:
    """The plugin that `Plugin.to_json` described."""
    spec = installed().find(kind, saved["name"], saved.get("revision"))
    return _build(kind, spec, saved["options"], files or {})


def feature(text: str) -> Plugin[Feature]:
    """Build a feature from `name` or `name:key=value,...`."""
    return _parse("feature", text)


def model(text: str) -> Plugin[Any]:
    """Build a model; `.spec.role` says whether it is an Encoder, a Classifier or a Retriever."""
    return _parse("model", text)


def dataset(text: str) -> Plugin[Dataset]:
    """Build a dataset."""
    return _parse("dataset", text)
