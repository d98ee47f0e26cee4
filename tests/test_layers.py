"""Imports run one way, in the order of docs/architecture.md, and only the command line prints."""

import ast
import graphlib
import importlib.util
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
TABLE = re.findall(r"^\| (`.*?`) \|", (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8"), re.M)
DEPTH = {"__init__": -1, "__main__": -1}
DEPTH |= {part: depth for depth, row in enumerate(TABLE) for part in re.findall(r"`(\w+)`", row)}
MODULES = {
    ".".join(path.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for package in (ROOT / "audiotag", ROOT / "plugins" / "audiotag_plugins", ROOT / "beetsplug")
    for path in sorted(package.rglob("*.py"))
}
CORE = [module for module in MODULES if module.partition(".")[0] == "audiotag"]


def nodes(module):
    return list(ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))))


def imports(module):
    """The full name of all that a module imports, within functions and relatively too."""
    package = module if MODULES[module].stem == "__init__" else module.rpartition(".")[0]
    for node in nodes(module):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{source}.{alias.name}" for alias in node.names)


def part_of(name):
    return (name.split(".")[1:] or ["__init__"])[0]


def modules_used_by(module):
    names = set(imports(module)) - {"audiotag.__version__"}
    if module == "audiotag.retrieval":  # for annotations only
        names -= {"audiotag.plugin.BoolArray", "audiotag.plugin.FloatArray"}
    return {name if name in MODULES else name.rpartition(".")[0] for name in names} & set(MODULES)


@pytest.mark.parametrize("module", CORE)
def test_the_core_imports_downwards_and_names_no_plugin(module):
    own = part_of(module)
    assert [
        part for part in set(map(part_of, modules_used_by(module))) - {own} if DEPTH[part] <= DEPTH[own]
    ] == []
    assert "audiotag_plugins" not in MODULES[module].read_text(encoding="utf-8")


def test_no_modules_import_each_other_in_a_circle():
    order = graphlib.TopologicalSorter({module: modules_used_by(module) for module in MODULES})
    assert set(order.static_order()) == set(MODULES)


@pytest.mark.parametrize("module", MODULES)
def test_what_ships_imports_nothing_that_does_not(module):
    assert not {name.partition(".")[0] for name in imports(module)} & {
        "benchmarks",
        "tests",
        "torch",
        "training",
    }


@pytest.mark.parametrize(
    "module", [m for m in MODULES if not m.startswith(("audiotag.cli", "audiotag.__main__"))]
)
def test_only_the_command_line_prints(module):
    assert not [node for node in nodes(module) if isinstance(node, ast.Name) and node.id == "print"]
    assert not [name for name in imports(module) if re.match(r"(rich|typer|audiotag\.cli)\b", name)]
