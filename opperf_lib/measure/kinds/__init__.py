"""The kinds of case. Each is a module with two functions of `(case, conditions)`.

`check` raises `Unsupported` where the build cannot run the case, and allocates nothing.
`bind` returns its `Workload`, and nothing past that knows the kind.
"""

import importlib
import os
from pathlib import Path
from types import ModuleType

from opperf_lib.catalog.case import Case
from opperf_lib.catalog.kinds import KINDS
from opperf_lib.errors import BadInput
from opperf_lib.measure.gaps import Unsupported
from opperf_lib.system.variables import CHECKOUT


def of(case: Case) -> ModuleType:
    return _module(case.kind)


def in_this_revision(case: Case) -> Case:
    """An application's models and scripts are read from the revision that is measured."""
    try:
        return case.at(Path(checkout)) if (checkout := os.environ.get(CHECKOUT)) else case
    except BadInput as error:
        raise Unsupported(str(error).replace(f"{checkout}/", "")) from None


def load_all() -> None:
    """A process that forks imports the kinds once, so that no fork has to."""
    for kind in KINDS.keys() - {"code", "script"}:  # few meet these, which are slow to import
        _module(kind)


def _module(kind: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{KINDS[kind].module}")
