"""What a user pastes to run a case as a candidate was measured."""

import json
import shlex

from opperf_lib.catalog.case import Case, Static
from opperf_lib.records import BuildInfo, Conditions
from opperf_lib.system.variables import SET_BY_THREADS
from opperf_lib.tuning.candidate import Candidate
from opperf_lib.tuning.settings import ONEDNN_NAMES, version_of
from opperf_lib.tuning.tuned import Paste

_OPTIMIZE_FOR_KEEPS_ORDER = (1, 8)  # before, it hands the fused graph its arrays in the order of the plain one


def paste_for(candidate: Candidate, case: Case, build: BuildInfo) -> Paste:
    conditions, untracked = candidate.conditions, []
    if case.hybridizing:
        way = candidate.hybridizing(case.hybridizing)
        case = case.hybridized(way, way)
    if conditions.processes > 1:
        untracked.append("several processes")
    if candidate.options_of_graph and "models" not in case.listing:
        untracked.append("how a built-in network is hybridized")
    return Paste(_shell(conditions), _gluon(case, build), _variant(conditions, case), tuple(untracked))


def _shell(conditions: Conditions) -> str:
    """The threads are always named, since MXNet's own default is not opperf's."""
    values = dict.fromkeys(SET_BY_THREADS, str(conditions.threads))
    if conditions.threads > 1:  # as every measuring process has it
        values["MXNET_USE_OPERATOR_TUNING"] = "0"
    return "export " + " ".join(
        f"{name}={shlex.quote(value)}" for name, value in (values | dict(conditions.variables)).items()
    )


def _gluon(case: Case, build: BuildInfo) -> str | None:
    if not (way := case.hybridizing):
        return None
    flags = f"static_alloc={way.static is not Static.NONE}, static_shape={way.static is Static.SHAPE}"
    backend = next((name for name in ONEDNN_NAMES if name in (build.features or ())), None)
    if not way.fuse:
        return f"net.hybridize({flags})"
    if version_of(build) >= _OPTIMIZE_FOR_KEEPS_ORDER:
        return f'net.optimize_for(x, backend="{backend}", {flags})'
    fused = f'mx.gluon.SymbolBlock(net(*data).get_backend_symbol("{backend}"), data, net.collect_params())'
    return f"data = [mx.sym.var(name) for name in {list(case.inputs)!r}]; net = {fused}; net.hybridize({flags})"


def _variant(conditions: Conditions, case: Case) -> str:
    settings = {
        "threads": conditions.threads,
        "tune_malloc": conditions.tune_malloc,
        "dtypes": [conditions.dtype],
        "devices": [conditions.device],
        "env": dict(conditions.variables),
    }
    return f'"tuned": {json.dumps(settings | case.listing)}'
