"""From a notebook to a page: what is shown, what is folded and what links where.

`pyproject.toml` names `lay_out` as an nbdev processor, in place of those that print each signature twice.
"""

import ast
import re
from pathlib import Path
from typing import Any

from fastcore.nbio import mk_cell
from nbdev.process import Processor

from website import reference

Cell = Any  # nbdev's: a dictionary whose keys are also attributes


def _statements(cell: Cell) -> list[ast.stmt]:
    return ast.parse(cell.source).body


def _is_check(statement: ast.stmt) -> bool:
    return bool(re.match(r"assert|\w+\.testing\.assert|with pytest\.raises", ast.unparse(statement)))


def _fold(cell: Cell, summary: str, state: str = "true") -> Cell:
    source = re.sub(r"(?m)^#\| code-fold: true\n", "", cell.source)
    cell.source = f'#| code-fold: {state}\n#| code-summary: "{summary}"\n{source}'
    return cell


def is_shown(cell: Cell) -> bool:
    """Whether a reader can see this code, if only by unfolding it."""
    return "hide" not in cell.directives_ and cell.directives_.get("echo") != "false"


def _without_checks(cell: Cell) -> list[Cell]:
    """An example of the manual, less the assertions that keep it true."""
    lines = cell.source.splitlines()
    for statement in filter(_is_check, _statements(cell)[::-1]):
        del lines[statement.lineno - 1 : statement.end_lineno]
    cell.source = "\n".join(lines).strip()
    return [cell] if _statements(cell) else []


def _of_a_derivation(cell: Cell, notebook: Path) -> list[Cell]:
    """In the book and the code, only the source that the prose derives is open."""
    if cell.directives_.keys() & {"export", "exports", "exporti"}:
        names = [each.name for each in _statements(cell) if isinstance(each, ast.ClassDef | ast.FunctionDef)]
        anchors = mk_cell("".join(f"[]{{#{reference.source_anchor(name)}}}" for name in names), "markdown")
        return [anchors, _fold(cell, "Source", "show" if "exports" in cell.directives_ else "true")]
    if "notest" in cell.directives_:
        cell.outputs = []
        note = f"*The controls work in Jupyter, not on this page: run `scripts/lab` and open `{notebook}`.*"
        return [mk_cell(note, "markdown"), _fold(cell, "Controls")]
    checks = any(_is_check(each) for each in ast.walk(ast.parse(cell.source)) if isinstance(each, ast.stmt))
    return [_fold(cell, "Check" if checks and not cell.outputs else "Code")]


def _derivation(cells: list[Cell], notebook: Path) -> list[Cell]:
    """The imports are gathered in one fold, which follows the opening prose."""
    imports, page = [], []
    for cell in cells:
        if cell.cell_type != "code" or not is_shown(cell):
            page.append(cell)
        elif all(isinstance(each, ast.Import | ast.ImportFrom) for each in _statements(cell)):
            imports.append(cell.source)
        else:
            page += _of_a_derivation(cell, notebook)
    if imports:
        first = next((place for place, cell in enumerate(page) if cell.cell_type == "code"), len(page))
        page.insert(first, _fold(mk_cell("\n\n".join(imports)), "Imports"))
    return page


def _manual(cells: list[Cell]) -> list[Cell]:
    """A cell marked `#| setup` is put at the top of each example after it, so that each stands alone."""
    setup, page = "", []
    for cell in cells:
        if cell.cell_type != "code":
            page.append(cell)
        elif "setup" in cell.directives_:
            setup = cell.source
        else:
            cell.source = f"{setup}\n{cell.source}".strip()
            page += _without_checks(cell)
    return page


class lay_out(Processor):
    def begin(self) -> None:
        notebook = Path(self.nb.path_).resolve().relative_to(reference.NOTEBOOKS.resolve())
        derives = notebook.parent.name not in ("", "8_studies", "9_reference")
        cells = [cell for cell in self.nb.cells if "default_exp" not in getattr(cell, "directives_", {})]
        self.nb.cells = _derivation(cells, notebook) if derives else _manual(cells)
        if notebook.name == "99_api.ipynb":
            self.nb.cells.append(mk_cell(reference.contents(), "markdown"))
        for cell in self.nb.cells:
            cell.directives_ = getattr(cell, "directives_", {})
            if cell.cell_type == "markdown":
                text = (
                    reference.with_entries(cell.source)
                    if notebook.parent.name == "9_reference"
                    else cell.source
                )
                cell.source = reference.linked(text, bare_members=not derives)
            elif cell.cell_type == "raw" and derives:  # so that a search for a name finds its entry first
                cell.source = re.sub(r"(?m)^title: (\w+)$", _source_title, cell.source)


def _source_title(title: re.Match[str]) -> str:
    names = {name.lower() for name in reference.addresses(bare_members=True)}
    return f"title: The source of {title[1]}" if title[1].lower() in names else title[0]
