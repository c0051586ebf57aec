"""The kinds of case. Each is a module with two functions of `(case, conditions)`.

`check` raises `Unsupported` where the build cannot run the case, and allocates nothing.
`bind` returns its `Workload`, and nothing past that knows the kind.
"""

import importlib
from types import ModuleType

from opperf_lib.catalog.case import Case
from opperf_lib.catalog.kinds import KINDS


def of(case: Case) -> ModuleType:
    return _module(case.kind)


def load_all() -> None:
    """A process that forks imports the kinds once, so that no fork has to."""
    for kind in KINDS.keys() - {"code", "script"}:  # few meet these, which are slow to import
        _module(kind)


def _module(kind: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{KINDS[kind].module}")
