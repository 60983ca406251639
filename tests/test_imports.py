"""Which parts may import which, and what the light commands load."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
MAY_IMPORT = {
    "base": {"base"},
    "cache": {"cache", "base"},
    "scene_sync": {"scene_sync", "cache", "base"},
    "bridge/core": {"core", "scene_sync", "cache", "base"},
    "xr": {"xr", "scene_sync", "cache", "base"},
}
GRAPHICS = {"OpenGL", "glfw", "xr"}


def package_of(path):
    parts = path.relative_to(ROOT).parent.parts
    return ".".join(["worldbridge", *(parts[1:] if parts[0] == "bridge" else parts)])


def imports_in(folder):
    """Each file and a name that it imports, wherever in the file that is."""
    found = []
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                found += [(path, alias.name) for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package_of(path))
                found += [(path, f"{module}.{alias.name}") for alias in node.names]
    assert found
    return [(str(path.relative_to(ROOT)), [*name.split("."), ""]) for path, name in found]


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_a_part_imports_only_the_parts_beneath_it(folder):
    ours = [(path, name[1]) for path, name in imports_in(folder) if name[0] == "worldbridge"]
    assert [(path, part) for path, part in ours if part not in MAY_IMPORT[folder]] == []


def test_no_modules_import_one_another_even_lazily_or_for_types():
    found = [pair for folder in ("bridge", *MAY_IMPORT) for pair in imports_in(folder)]
    names = {path: f"{package_of(ROOT / path)}.{Path(path).stem}" for path, _ in found}
    graph = {name.removesuffix(".__init__"): set() for name in names.values()}
    for path, name in found:
        prefixes = (".".join(name[:end]) for end in range(len(name), 0, -1))
        if imported := next((prefix for prefix in prefixes if prefix in graph), None):
            graph[names[path].removesuffix(".__init__")].add(imported)
    assert sum(map(len, graph.values())) > len(graph)
    TopologicalSorter(graph).prepare()


@pytest.mark.parametrize("folder", ["base", "cache", "scene_sync", "bridge/core"])
def test_only_the_displays_touch_graphics(folder):
    assert [path for path, name in imports_in(folder) if name[0] in GRAPHICS] == []


def test_the_core_has_no_sockets_and_no_clock():
    banned = {"socket", "asyncio", "aiohttp", "time", "datetime"}
    assert [path for path, name in imports_in("bridge/core") if name[0] in banned] == []


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("commands.status", {"numpy", "numba", *GRAPHICS}),
        ("commands.join", {"numpy", "numba", *GRAPHICS}),
        ("control.server", {"numpy", "numba", *GRAPHICS}),
        ("settings", {"numba", *GRAPHICS}),
        ("commands.inspect", {"numba", *GRAPHICS}),
        ("api", GRAPHICS),
    ],
)
def test_a_module_loads_nothing_heavier_than_it_needs(module, unwanted):
    program = f"import sys, worldbridge.{module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", program], text=True).split()
    assert unwanted.intersection(loaded) == set()
