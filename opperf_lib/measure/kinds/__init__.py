"""The kinds of case. Each is a module with two functions of `(case, conditions)`.

`check` raises `Unsupported` where the build cannot run the case, and allocates nothing.
`bind` returns its `Workload`, and nothing past that knows the kind.
"""

import importlib
from types import ModuleType

from opperf_lib.catalog.case import Case

KINDS = {
    "operator": "opperf_lib.measure.kinds.operator_call",
    "model": "opperf_lib.measure.kinds.whole_model",
    "code": "opperf_lib.measure.kinds.python_code",
    "import": "opperf_lib.measure.kinds.fresh_import",
}


def of(case: Case) -> ModuleType:
    return importlib.import_module(KINDS[case.kind])


def load_all() -> None:
    """For a process that forks, so that no fork has to import its kind. Few meet code, which needs asv's runner."""
    for kind in KINDS.keys() - {"code"}:
        importlib.import_module(KINDS[kind])
