"""Keeps every released module and name importable from where it was released. Paths leave out `opperf_lib.`."""

import functools
import importlib
import pkgutil
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

_PREFIX = "opperf_lib."

# The old path gives the very module that is at the new one.
MOVED = {
    "cli.progress": "report.progress",
    "cli.request": "released.command_line",
    "compare.affected": "affected.choosing",
    "compare.bisection": "bisecting.bisection",
    "compare.cluster": "spreading.cluster",
    "compare.jobs": "spreading.jobs",
    "compare.merging": "spreading.merging",
    "compare.outputs": "compare.values.outputs",
    "files": "system.files",
    "history": "archive",
    "history.journal": "archive.verdict_files",
    "history.ledger": "archive.standings",
    "history.repair": "archive.repair",
    "history.results": "archive.results",
    "history.timeline": "archive.timeline",
    "host": "system.host",
    "messages": "protocol.messages",
    "runner.crew": "runner.pool",
    "tracking.config": "workspace.config",
    "tracking.environment": "asv_adapter.environment",
    "tracking.measuring": "asv_adapter.measuring",
    "tracking.patches": "asv_adapter.patches.storing",
    "tracking.plugin": "asv_adapter.plugin",  # every asv.conf.json names this one
    "tracking.publishing": "asv_adapter.publishing",
    "tracking.scaffold": "scaffolding.scaffold",
    "tracking.session": "asv_adapter.session",
    "tracking.templates": "scaffolding.templates",
    "tracking.track": "released.track",
    "tracking.workflows": "scaffolding.workflows",
    "tracking.workspace": "workspace.workspace",
}


def _now_in(module: str, *names: str) -> dict[str, str]:
    return {name: f"{module}:{name}" for name in names}


# By today's path of a module: the names that it once had, and where each is now.
RENAMED = {
    "api.request": _now_in("api.circumstances", "Changes"),
    "archive": {"journal": "archive.verdict_files", "ledger": "archive.standings"},
    "archive.timeline": {"Step": "archive.timeline:Rise"},
    "archive.verdict_files": {
        "Verdicts": "archive.verdict_files:StoredComparison",
        **_now_in("archive.note_files", "NOTES", "Notes", "all_notes", "load_notes", "save_notes"),
    },
    "catalog.code": _now_in("catalog.benchmark_files", "has_users_code"),
    "builds.recipe": _now_in("released.constants", "NATIVE_PATHS"),
    "builds.releases": _now_in("builds.wheels", "wheel_build") | _now_in("builds.histories.published", "history"),
    "cli.options": _now_in("api.keywords", "duration")
    | _now_in("released.command_line", "cases", "cluster", "judging", "measuring", "repo"),
    "cli.workspace": _now_in("cli.init", "init_command"),
    "measure.profiler": {"Row": "measure.profiler:OperatorTime"},
    "measure.session": {"Session": "measure.session:Responder"},
    "protocol.messages": _now_in("released.messages", "FindFaults", "Peak", "Summarize"),
    "records": {"Gap": "records:NoResult", "Lane": "records:Cores"},
    "report.of_build": _now_in("report.of_coverage", "uncovered_table"),
    "runner.machine": _now_in("runner.lanes", "claim_lane_and_spare", "claim_lanes"),
    "runner.plan": {"Setting": "runner.plan:ReportHeader"},
    "runner.pool": {"Crew": "runner.pool:WorkerPool"},
    "scaffolding.scaffold": _now_in("scaffolding.generated", "benchmark_classes"),
    "spreading.merging": _now_in("report.kinds", "read_report"),
}


def install() -> None:
    sys.meta_path.insert(0, _Finder())


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, _: ModuleType | None = None, /) -> ModuleSpec | None:
        if not name.startswith(_PREFIX):
            return None
        if name.removeprefix(_PREFIX) in MOVED:
            return ModuleSpec(name, _Redirect(name, __file__))
        if name.removeprefix(_PREFIX) in RENAMED and (spec := PathFinder.find_spec(name, path)):
            spec.loader = _WithOldNames(name, str(spec.origin))
            return spec
        return None


class _Redirect(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        sys.modules[self.name] = importlib.import_module(_PREFIX + MOVED[self.name.removeprefix(_PREFIX)])


class _WithOldNames(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        vars(module)["__getattr__"] = functools.partial(_old_name, self.name)


def _old_name(module: str, name: str) -> object:
    if place := RENAMED[module.removeprefix(_PREFIX)].get(name):
        return pkgutil.resolve_name(_PREFIX + place)
    raise AttributeError(f"module {module!r} has no attribute {name!r}")
