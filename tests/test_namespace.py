"""`import scoring_gan` loads each name on first use."""

import ast
import importlib
import subprocess
import sys
from pathlib import Path

import pytest

import scoring_gan


def test_importing_the_package_loads_no_heavy_library():
    program = "import sys, scoring_gan; dir(scoring_gan); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "scoring_gan" in loaded
    assert not {"torch", "numpy", "pandas", "sklearn", "matplotlib"} & set(loaded)


def test_programs_and_type_checkers_find_the_same_objects():
    tree = ast.parse(Path(scoring_gan.__file__).read_text("utf-8"))
    checked = next(node for node in tree.body if isinstance(node, ast.If)).body
    homes = {alias.name: node.module for node in checked for alias in node.names}
    assert set(homes) == {*scoring_gan.__all__, "SkfolioCovariance"}
    for name, home in homes.items():
        assert getattr(scoring_gan, name) is getattr(importlib.import_module(home), name)


def test_dir_lists_the_public_names_and_others_are_refused():
    assert set(scoring_gan.__all__) <= set(dir(scoring_gan))
    with pytest.raises(AttributeError, match="'ScoringGan'"):
        scoring_gan.ScoringGan  # noqa: B018
