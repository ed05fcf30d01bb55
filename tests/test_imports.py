"""Imports go one way, and are written so that code fingerprints can follow them."""

import ast
import subprocess
import sys

import pytest

from paraling.flow.keys import PACKAGE, _read

# Imports go down this list. Packages on one line may import each other.
LAYERS = [
    *("__main__", "cli", "flow", "report", "systems", "evaluation", "settings"),
    *("parts features pruning hmm classifiers", "corpus", "audio"),
]
MODULES = {
    ".".join(["paraling", *path.relative_to(PACKAGE).with_suffix("").parts]): path
    for path in PACKAGE.rglob("*.py")
    if path.name != "__init__.py"
}


def depth(module):
    package = module.split(".")[1]
    return next((n for n, layer in enumerate(LAYERS) if package in layer.split()), len(LAYERS))


def our_imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name.startswith("paraling."))
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            names = [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
            yield from (name for name in names if name in MODULES)


def test_imports_go_down_and_fingerprints_see_them():
    for module, path in MODULES.items():
        for imported in our_imports(path):
            assert depth(imported) >= depth(module), f"{module} imports {imported}"
            assert imported in _read(module)[1], f"{module}'s fingerprint misses {imported}"


def test_every_other_file_is_a_template_named_after_its_module():
    others = [path for path in PACKAGE.glob("*/**/*.*") if path.suffix not in (".py", ".pyc")]
    assert others
    for path in others:
        assert path.suffix in (".html", ".css")
        assert path.with_suffix(".py").exists()


@pytest.mark.parametrize("module", ["paraling.cli.main", "paraling.cli.run"])
def test_planning_loads_no_heavy_library(module):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "numba", "sklearn", "pandas", "opensmile", "snakemake"} & set(loaded)
