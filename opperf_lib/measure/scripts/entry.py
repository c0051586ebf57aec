"""Runs a script as `python SCRIPT` would. As a program, it also tells its supervisor what is not the script's time.

    python entry.py SOCKET SCRIPT ARGUMENTS...

It imports nothing that a script would otherwise have to, so not even opperf's package.
"""

import atexit
import os
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

CLOCK_ON, CLOCK_OFF = b"+", b"-"


def run_as_main(file: str, arguments: Sequence[str]) -> None:
    """The module stays `__main__`, where `runpy` would take it from threads and exit handlers that still need it."""
    module = ModuleType("__main__")
    module.__file__, module.__loader__ = file, SourceFileLoader("__main__", file)
    sys.modules["__opperf_main__"], sys.modules["__main__"] = sys.modules["__main__"], module
    sys.argv = [file, *arguments]
    sys.path.insert(0, os.path.dirname(file))  # noqa: PTH120
    with open(file, "rb") as stream:  # noqa: PTH123
        code = compile(stream.read(), file, "exec", dont_inherit=True)
    try:
        exec(code, vars(module))
    except SystemExit as ending:
        if ending.code:
            raise
    if "mxnet.ndarray" in sys.modules:
        sys.modules["mxnet.ndarray"].waitall()


class _UntimedImport:
    """MXNet is imported where the script asks for it, since it may first set variables that MXNet then reads."""

    def __init__(self, tell: Callable[[bytes], None]) -> None:
        self._tell = tell

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "mxnet" else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def untimed(module: ModuleType) -> None:
                self._tell(CLOCK_OFF)
                try:
                    execute(module)
                finally:
                    self._tell(CLOCK_ON)

            vars(spec.loader)["exec_module"] = untimed
        return spec


def main() -> None:
    _, number, file, *arguments = sys.argv
    socket, own = int(number), os.getpid()
    os.set_inheritable(socket, False)

    def tell(mark: bytes) -> None:
        if os.getpid() == own:
            os.write(socket, mark)
            os.read(socket, 1)

    sys.meta_path.insert(0, _UntimedImport(tell))
    atexit.register(tell, CLOCK_OFF)  # it runs last: after the script's threads have ended, before Python's own end
    tell(CLOCK_ON)
    run_as_main(file, arguments)


if __name__ == "__main__":
    main()
