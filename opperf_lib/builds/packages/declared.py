"""Reads what a build or an application declares that it needs. None of its code is run for that."""

import ast
import contextlib
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from email.parser import HeaderParser
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from opperf_lib.builds.packages.needs import Needs, is_mxnet, parsed

PROJECT_FILES = ("setup.py", "pyproject.toml", "requirements.txt")
# 1.4 declares this and runs on 1.23.5, and so do the forks that have kept the line.
_UNTRUE = Requirement("numpy<1.15.0,>=1.8.2")


def beside(package: Path) -> Needs:
    """The needs of an `mxnet` folder, which may have been installed there or be part of a checkout."""
    for about in package.parent.glob("*.dist-info"):
        if is_mxnet(about.name.partition("-")[0]):
            return in_metadata(about)
    present = [file for name in PROJECT_FILES if (file := package.parent / name).is_file()]
    return in_sources({file.name: file.read_text(errors="replace") for file in present})


def in_metadata(about: Path) -> Needs:
    """`about` is the .dist-info folder of an installed distribution."""
    file = about / "METADATA"
    return in_metadata_text(file.read_text(errors="replace") if file.exists() else "")


def in_metadata_text(text: str) -> Needs:
    fields = HeaderParser().parsestr(text)
    return _needs(fields.get_all("Requires-Dist", []), [fields.get("Requires-Python", "")])


def in_sources(texts: Mapping[str, str]) -> Needs:
    """`texts` has those of `PROJECT_FILES` that a project has, by name."""
    listed = (line.partition("#")[0] for line in texts.get("requirements.txt", "").splitlines())
    found = in_pyproject(texts.get("pyproject.toml", "")).joined(_in_setup(texts.get("setup.py", "")))
    return found if found.requirements else replace(found, requirements=_needs(listed, []).requirements)


def in_pyproject(text: str) -> Needs:
    with contextlib.suppress(tomllib.TOMLDecodeError, AttributeError, TypeError):
        project = tomllib.loads(text).get("project", {})
        return _needs(project.get("dependencies", []), [project.get("requires-python", "")])
    return Needs()


def _in_setup(text: str) -> Needs:
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return Needs()
    return _needs(_texts_given_as("install_requires", tree), _texts_given_as("python_requires", tree))


def _texts_given_as(name: str, tree: ast.AST, within: tuple[str, ...] = ()) -> Iterator[str]:
    """Every text that setup.py puts under this name, directly or through other names."""
    for value in _values_of(name, tree):
        for node in _parts_of(value):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield node.value
            elif isinstance(node, ast.Name) and node.id not in (*within, name):
                yield from _texts_given_as(node.id, tree, (*within, name))


def _values_of(name: str, tree: ast.AST) -> Iterator[ast.expr]:
    def is_named(node: ast.expr | None) -> bool:
        match node:
            case ast.Name(id=found) | ast.Constant(value=found) | ast.Subscript(slice=ast.Constant(value=found)):
                return bool(found == name)
        return False

    for node in ast.walk(tree):
        match node:
            case ast.keyword(arg=given, value=value) if given == name:
                yield value
            case ast.Assign(targets=[target], value=value) | ast.AugAssign(target=target, value=value) if is_named(
                target
            ):
                yield value
            case ast.Dict(keys=keys, values=values):
                yield from (value for key, value in zip(keys, values, strict=True) if is_named(key))
            case ast.Call(func=ast.Attribute(value=owner, attr="append" | "extend"), args=[value]) if is_named(owner):
                yield value


def _parts_of(value: ast.expr) -> Iterator[ast.expr]:
    """The elements of lists and of their sums. What a call gives cannot be known."""
    match value:
        case ast.List(elts=parts) | ast.Tuple(elts=parts):
            yield from (inner for part in parts for inner in _parts_of(part))
        case ast.BinOp(left=one, op=ast.Add(), right=other) | ast.IfExp(body=one, orelse=other):
            yield from (*_parts_of(one), *_parts_of(other))
        case ast.Starred(value=inner):
            yield from _parts_of(inner)
        case _:
            yield value


def _needs(lines: Iterable[str], pythons: Iterable[str]) -> Needs:
    found = (one for line in lines if (one := parsed(line.strip())) and "extra ==" not in str(one.marker))
    requirements = tuple(dict.fromkeys("numpy" if one == _UNTRUE else str(one) for one in found))
    try:
        return Needs(requirements, python=str(SpecifierSet(",".join(pythons))))
    except InvalidSpecifier:
        return Needs(requirements)
