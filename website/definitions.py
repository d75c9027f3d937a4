"""The public names, each with the docstring and the comments at its definition."""

import ast
import importlib
import inspect
import io
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import scoring_gan

# The package calls these across modules, so they have no underscore. Users have no need of them.
INTERNAL = ("settings", "take_")


class Parameter(NamedTuple):
    name: str  # With its stars
    type: str
    default: str
    meaning: str
    keyword_only: bool = False


@dataclass
class Definition:
    name: str  # As a user writes it: "ScoringGAN.explain"
    module: str
    defined_in: str  # The top-level class or function of the module that holds it
    meaning: str
    type: str = ""  # Of an attribute, or of the result
    result: str = ""  # The comment on the return type
    parameters: list[Parameter] | None = None  # None for an attribute
    members: list[str] = field(default_factory=list)  # The names of a class's methods and attributes
    inherited: list[str] = field(default_factory=list)  # Its methods that other libraries define


class Source:
    """The syntax and the comments of a module."""

    def __init__(self, module: str) -> None:
        text = Path(inspect.getfile(importlib.import_module(module))).read_text("utf-8")
        tokens = tokenize.generate_tokens(io.StringIO(text).readline)
        self.module = module
        self.comments = {each.start[0]: each.string for each in tokens if each.type == tokenize.COMMENT}
        self.nodes: dict[str, Any] = {getattr(node, "name", ""): node for node in ast.parse(text).body}

    def comment(self, first: int, stop: int) -> str:
        return " ".join(self.comments[line][2:] for line in range(first, stop) if line in self.comments)

    def parameters(self, function: ast.FunctionDef) -> list[Parameter]:
        """A comment belongs to the parameter that it follows."""
        listed = function.args
        defaults = dict(zip(listed.args[::-1], listed.defaults[::-1], strict=False))
        defaults |= {
            each: value for each, value in zip(listed.kwonlyargs, listed.kw_defaults, strict=True) if value
        }
        stars = {listed.vararg: "*", listed.kwarg: "**"}
        assert function.returns, f"{function.name} has no return type."
        nodes: list[Any] = [*listed.args, listed.vararg, *listed.kwonlyargs, listed.kwarg, function.returns]
        return [
            Parameter(
                stars.get(each, "") + each.arg,
                _text(each.annotation),
                _text(defaults.get(each)),
                self.comment(each.lineno, following.lineno),
                each in listed.kwonlyargs,
            )
            for each, following in pairwise(filter(None, nodes))
            if each.arg not in ("self", "cls")
        ]

    def fields(self, owner: ast.ClassDef) -> list[Parameter]:
        """The annotations in the body of a class."""
        return [
            Parameter(
                _text(each.target),
                _text(each.annotation),
                _text(each.value),
                self.comment(each.lineno, (each.end_lineno or 0) + 1),
            )
            for each in owner.body
            if isinstance(each, ast.AnnAssign)
        ]

    def function(self, name: str, defined_in: str, node: ast.FunctionDef) -> Definition:
        """Or a method, or a property."""
        found = Definition(name, self.module, defined_in, ast.get_docstring(node) or "", _text(node.returns))
        if not any(_text(each).endswith("property") for each in node.decorator_list):
            line = node.returns and node.returns.end_lineno or 0
            found.parameters, found.result = self.parameters(node), self.comment(line, line + 1)
        return found


_source = cache(Source)


def _text(node: ast.AST | None) -> str:
    return ast.unparse(node).replace("'", '"') if node else ""


def _class(name: str, public: type) -> Iterator[Definition]:
    """A class and then its members. What a public parent has is defined once, under the parent's name."""
    node = _source(public.__module__).nodes[name]
    ours = [each for each in public.__mro__ if each.__module__.startswith("scoring_gan.")]
    parent = next((each for each in ours[1:] if each.__name__ in scoring_gan.__all__), None)
    inherited = _members(parent) if parent else {}
    members: dict[str, Definition] = {}
    parameters = None
    for owner in ours:
        source = _source(owner.__module__)
        body = source.nodes[owner.__name__]
        if hasattr(owner, "__match_args__"):  # a dataclass or a named tuple
            parameters = parameters or source.fields(body)
        else:
            for each in source.fields(body):
                attribute = Definition(
                    f"{name}.{each.name}", source.module, body.name, each.meaning, each.type
                )
                members.setdefault(each.name, attribute)
        for method in body.body:
            if isinstance(method, ast.FunctionDef):
                members.setdefault(method.name, source.function(f"{name}.{method.name}", body.name, method))
    if "__init__" in members:
        parameters = members["__init__"].parameters
    own = [
        each for key, each in members.items() if not key.startswith(("_", *INTERNAL)) and key not in inherited
    ]
    foreign = [
        key
        for key, value in inspect.getmembers(public, inspect.isfunction)
        if not key.startswith("_") and not key.endswith("_request") and key not in members
    ]
    yield Definition(
        name,
        public.__module__,
        name,
        ast.get_docstring(node) or "",
        parameters=parameters or [],
        members=[*(each.name for each in own), *inherited.values()],
        inherited=foreign,
    )
    yield from own


def _members(public: type) -> dict[str, str]:
    return {full.split(".")[1]: full for full in next(_class(public.__name__, public)).members}


def _public(name: str, public: Any) -> Iterator[Definition]:
    if isinstance(public, ModuleType):
        for inner in public.__all__:
            if inspect.isfunction(getattr(public, inner)):
                yield from _public(f"{name}.{inner}", getattr(public, inner))
    elif inspect.isclass(public):
        yield from _class(name, public)
    else:
        source = _source(public.__module__)
        yield source.function(name, public.__name__, source.nodes[public.__name__])


@cache
def definitions() -> dict[str, Definition]:
    """Every public class, method, function and attribute, by name."""
    names = [*scoring_gan.__all__, "SkfolioCovariance"]
    return {each.name: each for name in names for each in _public(name, getattr(scoring_gan, name))}
