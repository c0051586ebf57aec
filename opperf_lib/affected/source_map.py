"""Reads MXNet's C++ sources for which operators a file serves: by registrations, includes and calls."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

_OPERATOR_FOLDERS = ("src/operator/", "src/api/operator/")
_COMPILED = (".cc", ".cu")
_REGISTRARS = re.compile(r"NNVM_REGISTER_OP|MXNET_REGISTER_OP_PROPERTY|MXNET_OPERATOR_REGISTER_\w+")
_MACRO = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)(?:\([\s\\]*([\w$]+))?((?:.*\\\n)*.*)", re.MULTILINE)
_MACRO_CALL = re.compile(r'(\b[A-Z][A-Z0-9_]+|\.add_alias)\s*\([\s\\]*"?([\w$#]+)\s*[",)]')
_PASTE = re.compile(r"\s*##\s*")
_CALLED_FROM_PYTHON = re.compile(r'(?:Op::Get|MXNET_REGISTER_API)\(\s*"([\w.]+)"')
_GRADIENT = re.compile(r'"(\w*backward\w*)"')
# A gradient may also be made of forward operators, under any of their names: that of exp is "_mul".
_IN_A_GRADIENT = re.compile(r'(?:\w*Grad\w*\s*[{(]|\bMake\w*Node\s*\()[\s\\]*"(\w+)"')
_INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
# MXNet's style starts a declaration or definition in the first column, and indents every use.
_DEFINITION = re.compile(
    r"^(?!static\b|inline\b)(?=[A-Za-z])(?:[^(){};=\n]*[\s*&])?(\w*[a-z]\w*)(?:<[^(){};\n]*>)?(?:::~?\w+)?"
    r"\([^{};]*\)\s*(?:const\s*)?\{",
    re.MULTILINE,
)
_STEM = re.compile(r"(?:mkldnn_|dnnl_|cudnn_|nnpack_)?(.+?)(?:-inl)?\.\w+")
_BACKEND_FOLDER = re.compile(r".*/(mkldnn|dnnl|cudnn|nnpack)/[^/]+")
# For a tree in which these macros' definitions cannot be found.
_USUAL_PREFIXES = {"SAMPLING": "_sample_", "PDF": "_random_pdf_"}


class SourceMap:
    def __init__(self, sources: Mapping[str, str]) -> None:
        """`sources` gives the text of each file under src/."""
        self._sources = sources
        self._registrations: dict[str, list[list[str]]] = {}

    def operators_behind(self, path: str) -> list[str] | None:
        """The registered names of a file's operators. None if the file is shared, or if its users cannot be told."""
        reached, waiting = set(), [path]
        while waiting:
            if (file := waiting.pop()) in reached:
                continue
            if not file.startswith(_OPERATOR_FOLDERS) or file not in self._sources:
                return None
            reached.add(file)
            waiting += self._includers.get(file, ())
            if file.endswith(_COMPILED):
                users = self._callers(file) + ([] if self.registered_in(file) else self._namesakes(file))
                if not (users or self.registered_in(file)):
                    return None
                waiting += users
        names = [names[0] for file in sorted(reached) for names in self.registered_in(file)]
        served = [
            other for name in names for alias in self.aliases[name] for other in self._differentiated_by.get(alias, ())
        ]
        return list(dict.fromkeys(names + served)) or None

    def registered_in(self, file: str) -> list[list[str]]:
        """Each operator's name, followed by its aliases."""
        if file not in self._registrations:
            self._registrations[file] = self._read_registrations(file)
        return self._registrations[file]

    @cached_property
    def aliases(self) -> dict[str, set[str]]:
        """All the names of an operator, by any of them. A file of GPU kernels gives only one."""
        found = defaultdict(set)
        for names in (names for file in self._sources for names in self.registered_in(file)):
            for name in names:
                found[name].update(names)
        return dict(found)

    def _read_registrations(self, file: str) -> list[list[str]]:
        groups: list[list[str]] = []
        for macro, argument in _MACRO_CALL.findall(_MACRO.sub("", self._sources[file])):
            if macro != ".add_alias":
                groups += [[name] for name in self._names_from(macro, argument)]
            elif groups:
                groups[-1].append(argument)
        if file.startswith("src/api/"):
            groups += [[name.replace(".", "_")] for name in _CALLED_FROM_PYTHON.findall(self._sources[file])]
        return groups

    def _names_from(self, macro: str, argument: str, within: tuple[str, ...] = ()) -> list[str]:
        """What a macro registers. Many paste their argument into a name, as in `_npi_##name`."""
        names = []
        definitions = set() if macro in within else self._macros.get(macro, set())
        for parameter, body in definitions:
            for inner, pasted in _MACRO_CALL.findall(_PASTE.sub("##", body)):
                if parameter in (parts := pasted.split("##")):
                    name = "".join(argument if part == parameter else part for part in parts)
                    names += self._names_from(inner, name, (*within, macro))
        if names or not _REGISTRARS.fullmatch(macro):
            return sorted(set(names))
        return [next((prefix for word, prefix in _USUAL_PREFIXES.items() if word in macro), "") + argument]

    def _callers(self, file: str) -> list[str]:
        """The files that use a function or class which this one defines, and have none of that name themselves."""
        return [
            other
            for symbol in set(_DEFINITION.findall(self._sources[file]))
            for other, text in self._sources.items()
            if symbol in text
            and re.search(rf"^[ \t.](?![ \t]*(//|\*)).*\b{symbol}\b", text, re.MULTILINE)
            and not (other.endswith(_COMPILED) and symbol in _DEFINITION.findall(text))
        ]

    def _namesakes(self, file: str) -> list[str]:
        """A file of kernels registers nothing, and serves the operator's files that share its stem."""
        return [
            other
            for other in self._by_stem[_stem(file)]
            if other != file and other.startswith(_OPERATOR_FOLDERS) and not _BACKEND_FOLDER.fullmatch(other)
        ]

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for file in self._sources:
            found[_stem(file)].append(file)
        return found

    @cached_property
    def _macros(self) -> dict[str, set[tuple[str, str]]]:
        """The first parameter and the body of each definition."""
        found = defaultdict(set)
        for text in self._sources.values():
            for name, parameter, body in _MACRO.findall(text):
                found[name].add((parameter, body))
        return dict(found)

    @cached_property
    def _includers(self) -> dict[str, set[str]]:
        found = defaultdict(set)
        for path, text in self._sources.items():
            for included in _INCLUDE.findall(text):
                for root in (posixpath.dirname(path), "src", "."):
                    found[posixpath.normpath(posixpath.join(root, included))].add(path)
        return found

    @cached_property
    def _differentiated_by(self) -> dict[str, list[str]]:
        """Maps each operator to the operators of the files that name it in a gradient."""
        found: dict[str, list[str]] = defaultdict(list)
        for file, text in self._sources.items():
            for gradient in {*_GRADIENT.findall(text), *_IN_A_GRADIENT.findall(text)}:
                found[gradient] += [names[0] for user in self._users(file) for names in self.registered_in(user)]
        return found

    def _users(self, file: str) -> list[str]:
        """A header's gradient is that of the files that include it, unless it serves more than operators."""
        includers = sorted(self._includers.get(file, ()))
        return [file, *(includers if all(one.startswith(_OPERATOR_FOLDERS) for one in includers) else ())]


def _stem(file: str) -> str:
    name = posixpath.basename(file)
    return match[1] if (match := _STEM.fullmatch(name)) else name
