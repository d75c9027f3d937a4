"""The entries of the reference, and the links that lead to them.

A page in `nbs/9_reference` has a heading for each name, and under it an example. The rest is written here.
"""

import json
import re
from collections import Counter
from functools import cache
from pathlib import Path

from scoring_gan._modidx import d as module_index
from website.definitions import Definition, Parameter, definitions

NOTEBOOKS = Path(__file__).parents[1] / "nbs"
HEADING = re.compile(r"^## `([\w.]+)`$", re.MULTILINE)


def anchor(name: str) -> str:
    return name.lower().replace(".", "-")


def source_anchor(name: str) -> str:
    return f"source-{name}"


@cache
def pages() -> dict[str, list[str]]:
    """The names that each page of the reference has a heading for."""
    return {
        f"/9_reference/{path.name}": [
            name
            for cell in json.loads(path.read_text("utf-8"))["cells"]
            for name in HEADING.findall("".join(cell["source"]))
        ]
        for path in sorted(NOTEBOOKS.glob("9_reference/*.ipynb"))
    }


@cache
def addresses(bare_members: bool) -> dict[str, str]:
    """Where each name leads. A bare member, such as `explain`, is known if only one class has it."""
    full = {name: f"{page}#{anchor(name)}" for page, names in pages().items() for name in names}
    # The members of Findings are common words, such as `table` and `level`.
    ends = {name: name.split(".")[-1] for name in full if not name.startswith("Findings.")}
    counts = Counter(ends.values())
    bare = {end: full[name] for name, end in ends.items() if counts[end] == 1}
    return bare | full if bare_members else full


def linked(text: str, bare_members: bool) -> str:
    """Markdown in which each public name in backticks, or call of one, links to its entry."""

    def link(match: re.Match[str]) -> str:
        address = addresses(bare_members).get(match["name"])
        return f"[{match[0]}]({address})" if address else match[0]

    blocks, headings, links = r"^```[\s\S]*?^```", r"^#.*", r"\[[^\]\n]*\]\([^)]*\)"
    names, other_code = r"`(?P<name>[\w.]+)(\([^`]*\))?`", r"`[^`]*`"
    return re.sub("|".join([blocks, headings, links, names, other_code]), link, text, flags=re.MULTILINE)


def _source_address(module: str, name: str) -> str:
    symbols: dict[str, dict[str, tuple[str, str]]] = module_index["syms"]  # type: ignore[assignment]
    return f"/{symbols[module][f'{module}.{name}'][0].split('#')[0]}#{source_anchor(name)}"


def _sentence(text: str) -> str:
    """A comment as Markdown. A quoted value is code, which keeps its quotes straight."""
    text = re.sub(r'`[^`]*`|"[^"]*"', lambda code: f"`{code[0].strip('`')}`", text)
    return text if text.endswith(".") else f"{text}."


def _parameter(each: Parameter) -> str:
    kind = f" [`{each.type}`]{{.type}}" if each.type != "Any" else ""
    return f"**`{each.name}`**{kind}\n:   {_sentence(each.meaning)}"


def _members(title: str, names: list[str]) -> str:
    """In the order of their entries."""
    links = [
        f"[`{name.split('.')[1]}`]({address})" for name, address in addresses(False).items() if name in names
    ]
    return f"**{title}:** {', '.join(links)}" if links else ""


def entry(found: Definition) -> str:
    """The heading, signature, meaning, parameters and members, in Markdown."""
    parts = [f"## `{found.name}` {{#{anchor(found.name)}}}"]
    if found.parameters is None:
        signature = f"{found.name}: {found.type}"
    else:
        listed = [f"{each.name}={each.default}" if each.default else each.name for each in found.parameters]
        if any(keywords := [each.keyword_only for each in found.parameters]):
            listed.insert(keywords.index(True), "*")
        signature = f"{found.name}({', '.join(listed)}){f' -> {found.type}' if found.type else ''}"
    source = _source_address(found.module, found.defined_in)
    parts += [f"[`{signature}`{{.python}} [source]({source})]{{.signature}}", _sentence(found.meaning)]
    parts += map(_parameter, found.parameters or [])
    if found.result:
        parts.append(f"**Returns**\n:   {_sentence(found.result)}")
    attributes = [name for name in found.members if definitions()[name].parameters is None]
    parts.append(_members("Methods", [name for name in found.members if name not in attributes]))
    parts.append(_members("Attributes", attributes))
    if found.inherited:
        parts.append(f"**Inherited:** {', '.join(f'`{name}`' for name in found.inherited)}")
    return "\n\n".join(filter(None, parts))


def with_entries(text: str) -> str:
    return HEADING.sub(lambda heading: entry(definitions()[heading[1]]), text)


def contents() -> str:
    """The classes and functions, each with the first line of its docstring."""
    members = {name for each in definitions().values() for name in each.members}
    names = [name for page in pages().values() for name in page if name not in members]
    return "\n\n".join(
        f"`{name}`\n:   {_sentence(definitions()[name].meaning.splitlines()[0])}" for name in names
    )
