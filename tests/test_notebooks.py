"""The notebooks run, match the modules, and respect the layers."""

import ast
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from fastcore.nbio import mk_cell, new_nb, read_nb, write_nb

from scoring_gan import __version__

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted(path for path in (ROOT / "nbs").rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts)
NOTEBOOKS.remove(ROOT / "nbs/8_studies/04_embeddings.ipynb")  # it downloads a model; see scripts/embeddings
LAYERS = ["base", "game", "solver", "tables", "outliers", "fitting", "estimator", "people"]


def run(program, *arguments, cwd):
    command = [Path(sys.executable).with_name(program), *arguments]
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def modules(root):
    return {path.relative_to(root): path.read_text("utf-8") for path in (root / "scoring_gan").rglob("*.py")}


def pasted(prose):
    """The code in Markdown, as cells. Of a shell block, only the lines that use the installed package."""
    for language, block in re.findall(r"^```(python|sh)\n(.*?)^```", prose, re.MULTILINE | re.DOTALL):
        if language == "python":
            script = re.match(r"# (\w+\.py)\n", block)
            yield f"%%writefile {script[1]}\n{block}" if script else block
            continue
        for program, *arguments in filter(
            None, (shlex.split(line, comments=True) for line in block.split("\n"))
        ):
            if program == "python" and arguments[0] == "-c":
                yield arguments[1]
            elif program == "scoring-gan":  # in this process, which has loaded torch
                yield f"from scoring_gan.people.command import main\nassert main({arguments}) == 0"
            elif program == "torchrun":
                command = [str(Path(sys.executable).with_name(program)), *arguments]
                yield f"import subprocess\nsubprocess.run({command}, check=True)"


def as_a_reader_runs_it(path):
    """The cells of a page. Only those that the site hides may use the folder that it lies in."""
    if path.suffix == ".md":
        yield from map(mk_cell, pasted(path.read_text("utf-8")))
        return
    for cell in read_nb(path).cells:
        if cell.cell_type == "markdown":
            yield from map(mk_cell, pasted(cell.source))
        elif re.search(r"^#\| (hide|echo: false)$", cell.source, re.MULTILINE):
            yield mk_cell(f"import os as _os\n_away = _os.getcwd()\n_os.chdir({str(path.parent)!r})")
            yield from (cell, mk_cell("_os.chdir(_away)"))
        else:
            yield cell


@pytest.mark.parametrize("folder", sorted({path.parent for path in NOTEBOOKS}), ids=lambda path: path.name)
def test_notebooks_and_their_examples_run_in_an_empty_folder(folder, tmp_path):
    """One process for each folder, since loading torch takes longer than most notebooks."""
    pages = [path for path in NOTEBOOKS if path.parent == folder] + [ROOT / "README.md"] * (
        folder.name == "nbs"
    )
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    for path in pages:
        (own := tmp_path / "nbs" / path.stem).mkdir(parents=True)
        write_nb(new_nb(list(as_a_reader_runs_it(path))), own / f"{path.stem}.ipynb")
    printed = run("nbdev-test", "--flags", "notest", "--n-workers", "0", "--do-print", cwd=tmp_path)
    assert printed.count("Completed") == len(pages)


def test_modules_are_in_step_with_notebooks(tmp_path):
    shutil.copytree(ROOT / "nbs", tmp_path / "nbs")
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    run("nbdev-export", cwd=tmp_path)
    assert modules(ROOT) == modules(tmp_path), "Edit the notebooks, not the modules, and run scripts/export."


def imports(path):
    """The absolute name of every module that a file imports."""
    package = path.relative_to(ROOT).parent.parts
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parents = package[: len(package) + 1 - node.level] if node.level else ()
            yield ".".join([*parents, node.module])


@pytest.mark.parametrize("layer", LAYERS[:-1])
def test_imports_point_down(layer):
    forbidden = [f"scoring_gan.{above}" for above in LAYERS[LAYERS.index(layer) + 1 :]] + ["matplotlib"]
    if LAYERS.index(layer) < LAYERS.index("tables"):
        forbidden += ["pandas", "sklearn"]
    found = [name for path in (ROOT / "scoring_gan" / layer).glob("*.py") for name in imports(path)]
    assert any(name.startswith("scoring_gan.base") for name in found)
    assert not [name for name in found if name.startswith(tuple(forbidden))]


def test_the_citation_and_the_changelog_have_this_version():
    assert f"\nversion: {__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
    assert f"\n## {__version__}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")


def test_every_package_is_a_layer_and_every_notebook_bears_its_modules_name():
    assert {path.parent.name for path in (ROOT / "scoring_gan").glob("*/__init__.py")} == set(LAYERS)
    for place, layer in enumerate(LAYERS):
        names = {path.stem.split("_", 1)[1] for path in NOTEBOOKS if path.parent.name == f"{place}_{layer}"}
        assert {path.stem for path in (ROOT / "scoring_gan" / layer).glob("[!_]*.py")} <= names
