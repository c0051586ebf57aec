"""Names for native code that are short enough to read, and the same from one build to the next."""

import functools
import re
from collections.abc import Iterable
from pathlib import PurePath
from typing import NamedTuple

INTERPRETER = "the Python interpreter"
GENERATED = "code generated at run time"

_LONGEST = 120
_OF_PYTHON = re.compile(r"(lib)?python[\d.]*|libffi|_ctypes")
_RUNTIME = re.compile(r"lib(c|m|dl|pthread|stdc\+\+|gcc_s)|ld(-linux.*)?|\[vdso\]")
_VERSION = re.compile(r"(-[0-9a-f]{8}.*|-\d[\d.]*)?(\.cpython.*)?\.so(\.\d+)*( \(deleted\))?$")
_DECORATION = re.compile(r"@.*| ?\[clone [^]]*\]|\.(_omp_fn|isra|constprop|part|cold)(\.\d+)?|\[abi:\w+\]")
_NAMESPACE = re.compile(r"\b[a-z_][a-z0-9_]*(?<!_t)::|\(anonymous namespace\)::")
_IN_PARENTHESES = re.compile(r"\([^()]*\)( const)?")
_LAMBDA = re.compile(r"(::)?\{lambda#\d+\}(::operator)?")
_PLAIN_ARGUMENTS = re.compile(r"(?<=<)((int|long|unsigned long)( const)?&?, )+")  # the counters of a loop
_ELEMENT_TYPES = re.compile(r", (unsigned |signed )?(float|double|half_t|char|int|long|bool)( const)?[*&]*(?=[,>])")
_INNERMOST_ARGUMENTS = re.compile(r"<[^<>]+>")
_WORD = re.compile(r"[<>]|[A-Za-z_]\w*")
_PLAIN_WORD = re.compile(r"unsigned|signed|float|double|half_t|char|int|long|bool|const|void|true|false|[cg]pu|ul?")
_SHORT_ENOUGH = 50


class Frame(NamedTuple):
    function: str  # empty where the library has no symbol for it
    library: str

    @property
    def label(self) -> str:
        return self.function or self.library

    @property
    def is_runtime(self) -> bool:
        """Such code works for whoever called it, as `memcpy` does."""
        return self == KERNEL or bool(_RUNTIME.fullmatch(self.library))


KERNEL = Frame("", "the Linux kernel")


@functools.cache
def library_of(file: str) -> str:
    name = _VERSION.sub("", PurePath(file).name)
    return INTERPRETER if _OF_PYTHON.fullmatch(name) else name


@functools.cache
def shortened(symbol: str) -> str:
    """Drops namespaces and parameters. If the name is still long, templates lose plain types, and then the rest."""
    name = _NAMESPACE.sub("", _DECORATION.sub("", symbol))
    while _IN_PARENTHESES.search(name):
        name = _IN_PARENTHESES.sub("", name)
    name = _PLAIN_ARGUMENTS.sub("", _LAMBDA.sub("", name).replace(" >", ">"))
    if len(name) > _LONGEST:
        name = _ELEMENT_TYPES.sub("", name)
    while len(name) > _LONGEST and _INNERMOST_ARGUMENTS.search(name):
        name = _INNERMOST_ARGUMENTS.sub("", name)
    return name[:_LONGEST] or symbol[:_LONGEST]


def essence(name: str) -> str:
    """A shortened name, of whose templates' arguments only the innermost is left: in MXNet, that is the operator."""
    depth, innermost, deepest = 0, "", 0
    for word in _WORD.findall(name):
        depth += {"<": 1, ">": -1}.get(word, 0)
        if depth > deepest and word not in "<>" and not _PLAIN_WORD.fullmatch(word):
            innermost, deepest = word, depth
    while _INNERMOST_ARGUMENTS.search(name):
        name = _INNERMOST_ARGUMENTS.sub("", name)
    return f"{name}<{innermost}>" if innermost else name


def told_apart(name: str, others: Iterable[str]) -> str:
    """The name for a sentence: its essence, unless it is short already or another has the same."""
    is_whole = len(name) <= _SHORT_ENOUGH or essence(name) in map(essence, others)
    return name if is_whole else essence(name)
