"""Imports run one way, and only the command line prints."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
LAYERS = [
    {"errors", "home", "retrieval"},
    {"plugin", "options", "files"},
    {"registry", "audio", "dsp", "download", "tables"},
    {"analysis", "metadata"},
    {"learning"},
    {"tagging", "matching"},
    {"cli", "testing"},
    {"__init__", "__main__"},
]
LEVEL = {part: level for level, parts in enumerate(LAYERS) for part in parts}
CORE = sorted((ROOT / "audiotag").rglob("*.py"))
PLUGINS = sorted((ROOT / "plugins" / "audiotag_plugins").rglob("*.py"))


def nodes(path):
    return list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))


def imports(path):
    """Every imported name as its dotted parts, imports within functions included."""
    for node in nodes(path):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from ((prefix + alias.name).split(".") for alias in node.names)


def name(path):
    return path.relative_to(ROOT).as_posix()


def part_of(path):
    return path.relative_to(ROOT).parts[1].removesuffix(".py")


@pytest.mark.parametrize("path", CORE, ids=name)
def test_the_core_imports_downwards_and_names_no_plugin(path):
    own = part_of(path)
    used = {parts[1] for parts in imports(path) if parts[0] == "audiotag" and len(parts) > 1}
    if own == "retrieval":
        used -= {"plugin"}  # for annotations only
    assert [part for part in used - {own, "__version__"} if LEVEL[part] >= LEVEL[own]] == []
    assert "audiotag_plugins" not in path.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "path", [p for p in CORE if part_of(p) not in ("cli", "__main__")] + PLUGINS, ids=name
)
def test_only_the_command_line_prints(path):
    assert not [n for n in nodes(path) if isinstance(n, ast.Name) and n.id == "print"]
    assert not [p for p in imports(path) if p[0] in ("rich", "typer") or p[:2] == ["audiotag", "cli"]]
