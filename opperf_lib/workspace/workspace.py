"""A folder with asv.conf.json, benchmarks and results: finding it, and what follows from its file."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from opperf_lib import catalog
from opperf_lib.archive import identities, note_files, repair, results, stored_standings, sweep_files, timeline
from opperf_lib.archive.standings import Entry
from opperf_lib.archive.timeline import Timeline, Variant
from opperf_lib.builds import cache
from opperf_lib.builds.git import Commit
from opperf_lib.builds.histories import open_history
from opperf_lib.builds.histories.base import History
from opperf_lib.builds.locate import Locator
from opperf_lib.builds.packages.additions import Additions
from opperf_lib.builds.packages.pins import Pins
from opperf_lib.catalog import code, modelfile, of_revision, script, selection
from opperf_lib.catalog.case import Case
from opperf_lib.catalog.casefile import read_cases
from opperf_lib.catalog.code import CodeCase
from opperf_lib.errors import BadInput, CannotMeasure, suggestion
from opperf_lib.records import TRACKED_METRICS, Conditions
from opperf_lib.runner.machine import this_machine
from opperf_lib.runner.plan import Plan
from opperf_lib.system import files, variables
from opperf_lib.workspace import config

RELEASES_REPO = "releases"
RENEWAL_FILE = "packages-renewed.txt"
_FILES_TO_READ = 20  # a history may have thousands


def renewal_named_by(text: str) -> str:
    return cache.digest(text.split())[:6]


@dataclass(frozen=True)
class Workspace:
    """Seen under its usual conditions, or under those of one variant."""

    root: Path
    asv: dict[str, Any]
    settings: config.Settings
    variant: str | None = None
    choice: Plan | None = None  # for one run of `track`, in place of what the settings choose
    benchmarks: tuple[CodeCase, ...] = ()  # the user's own asv classes, once a build has listed them
    usual_settings: config.Settings | None = None  # where `settings` are a variant's

    @classmethod
    def load(cls, file: Path) -> "Workspace":
        data = config.read(file)
        return cls(file.resolve().parent, data, config.settings_in(data, file))

    @classmethod
    def find(cls, start: Path | None = None) -> "Workspace | None":
        """The nearest one from `start`, or the current folder, up. Another project's asv.conf.json is not one."""
        start = (start or Path.cwd()).absolute()
        for file in (folder / config.FILE_NAME for folder in (start, *start.parents)):
            if config.is_ours(file):
                return cls.load(file)
        return None

    @classmethod
    def require(cls, start: Path | None = None) -> "Workspace":
        if workspace := cls.find(start):
            return workspace
        raise BadInput(f"{start or Path.cwd()} is not in a workspace. Go to one, or make one with `opperf init DIR`.")

    def under(self, variant: str) -> "Workspace":
        known = self.settings.variants
        if variant not in known:
            raise BadInput(f'no variant "{variant}" in {self.root / config.FILE_NAME}.{suggestion(variant, known)}')
        return replace(self, settings=known[variant], variant=variant, usual_settings=self.settings)

    @cached_property
    def with_variants(self) -> list["Workspace"]:
        return [self, *map(self.under, self.settings.variants)]

    @property
    def results_dir(self) -> Path:
        return self.root / str(self.asv.get("results_dir", "results"))

    @property
    def html_dir(self) -> Path:
        return self.root / str(self.asv.get("html_dir", "html"))

    @property
    def benchmark_dir(self) -> Path:
        return self.root / str(self.asv.get("benchmark_dir", "benchmarks"))

    @property
    def tracks_releases(self) -> bool:
        return self.revisions.is_upstream

    @cached_property
    def revisions(self) -> History:
        return open_history(
            self.asv["repo"], self.root, self.branch, self.settings.build, self.results_dir, self.settings.mxnet
        )

    @cached_property
    def additions(self) -> Additions:
        """A variant's packages come beside the workspace's, and take the place of those of the same name."""
        found = Additions(pins=self.pins_of(self.renewal))
        for settings in filter(None, [self.usual_settings, self.settings]):
            found = found.adding(settings.python, settings.packages, self.root, self.revisions.application_folder)
        return found

    @cached_property
    def renewal(self) -> str:
        """Names the last time that its packages were resolved anew, if they ever were."""
        file = self.root / RENEWAL_FILE
        return renewal_named_by(files.read_text(file, files.MEGABYTE)) if file.exists() else ""

    def pins_of(self, renewal: str) -> Pins:
        return Pins(self.results_dir / "pins" / (renewal or "first"))

    @cached_property
    def environment(self) -> str:
        """This name is part of every series' identity: a change to its recipe would drop users' history."""
        malloc = "" if self.settings.tune_malloc else "-stockmalloc"
        packages = self.additions.series_suffix + (f"-r{self.renewal}" if self.renewal else "")
        plain = f"{self.revisions.series_name}{packages}-{self.settings.threads}t{malloc}" + (
            f"-{self.variant}" if self.variant else ""
        )
        if self.series_variables == self._variables_behind(plain):
            return plain
        return f"{plain}-env{cache.digest(sorted(self.series_variables.items()))[:6]}"

    @property
    def series_variables(self) -> dict[str, str]:
        return dict(variables.of_a_series(self.settings.conditions[0].variables))

    def has_results_in(self, environment: str) -> bool:
        return any(path.stem.partition("-")[2] == environment for path in results.result_files(self.results_dir))

    def _variables_behind(self, plain: str) -> dict[str, str]:
        """Format 1 recorded none, so its series go on under those that are first seen to be inherited."""
        recorded = identities.load(self.results_dir).variables
        if plain in recorded:
            return recorded[plain]
        if self.has_results_in(plain):
            return dict(variables.of_a_series(variables.inherited(tune_malloc=self.settings.tune_malloc)))
        return dict(variables.of_a_series(variables.merged(self.settings.env))) if self.variant else {}

    @cached_property
    def locator(self) -> Locator:
        return Locator.of(self.revisions, self.additions)

    @property
    def branch(self) -> str:
        return str(self.asv["branches"][0])

    @cached_property
    def history(self) -> list[Commit]:
        return self.locator.repository.history(self.branch)

    @property
    def case_files(self) -> list[Path]:
        return [self.root / name for name in self.settings.cases]

    @cached_property
    def own_cases(self) -> list[Case]:
        models = modelfile.read_listed(self.settings.models, self.root)
        models = [of_revision.with_its_graph(model, self.revisions.path_of) for model in models]
        scripts = script.read_listed(self.settings.scripts, self.root)
        scripts = [of_revision.with_its_source(one, self.revisions.application_folder) for one in scripts]
        listed = read_cases(self.case_files)
        found = [case for case in self.found_cases if all(case.label != one.label for one in listed)]
        return self.labelled([*listed, *models, *scripts, *found])

    @cached_property
    def found_cases(self) -> list[Case]:
        """Those that `track`'s sweeps have found, and that it still follows."""
        sweeps = sweep_files.load_all(self.results_dir)
        return [*sweep_files.followed(one for one in sweeps if one.variant == self.variant)]

    def labelled(self, cases: Iterable[Case]) -> list[Case]:
        """A user's case that has been edited takes a new label, and so starts a new series."""
        known = identities.load(self.results_dir)
        return [case if catalog.is_built_in(case) else known.labelled(case) for case in cases]

    @cached_property
    def cases(self) -> list[Case]:
        return self.plan.cases

    @cached_property
    def plan(self) -> Plan:
        """What `track` measures and judges."""
        if self.choice:
            return self.choice
        suite, own = self.settings.suite, self.own_cases
        chosen = selection.choose(suite, own=own) if suite or own else []
        return Plan((*chosen, *self.benchmarks), TRACKED_METRICS, long_run=self.settings.long_run)

    def conditions_for(self, case: Case) -> list[Conditions]:
        every = self.settings.conditions
        usual = [one for one in every if (one.dtype, one.device) == (Conditions.dtype, Conditions.device)]
        return every if case.follows_conditions else (usual or every)[:1]

    def labels_known_to_run(self) -> frozenset[str]:
        """The labels that have a number in one of the newest few revisions, or of the oldest."""
        stored = sorted(results.result_files(self.results_dir), key=lambda path: path.stat().st_mtime)
        labels: set[str] = set()
        for file in {*stored[:_FILES_TO_READ], *stored[-_FILES_TO_READ:]}:
            with contextlib.suppress(results.DamagedResult):  # the next run sets it aside
                points = results.read_measurement(file).points
                labels |= {series.case for series, point in points.items() if point.value is not None}
        return frozenset(labels)

    @cached_property
    def series(self) -> set[results.Series]:
        """What `track` judges."""
        return {
            results.Series(case.label, conditions.dtype, conditions.device, metric)
            for case, metric in self.plan.series
            for conditions in self.conditions_for(case)
        }

    def listed_benchmarks(self) -> tuple[CodeCase, ...]:
        """The user's own asv classes as asv last listed them, which takes no build."""
        listed = results.listed_benchmarks(self.results_dir)
        return code.cases_in(self.benchmark_dir, ({"name": name} | one for name, one in listed.items()))

    @cached_property
    def whole(self) -> "Workspace":
        """The workspace as its file has it, whichever variant or choice this is a view of."""
        return Workspace(self.root, self.asv, config.settings_in(self.asv, self.root / config.FILE_NAME))

    def own_labels(self) -> set[str]:
        """The labels of the user's cases and benchmarks, in every variant."""
        cases = [case for variant in self.whole.with_variants for case in variant.own_cases]
        return {
            case.label for case in (*cases, *self.cases, *self.listed_benchmarks()) if not catalog.is_built_in(case)
        }

    def entries(self) -> list[Entry]:
        return stored_standings.read(self.results_dir, self.history, self.settings.accept, self.own_labels())

    def timeline(self, commits: Sequence[Commit] | None = None) -> Timeline:
        """All that is stored, of every variant, for these commits or the whole history."""
        commits = self.history if commits is None else commits
        found = timeline.read(self.results_dir, commits, self.settings.accept, own_labels=self.own_labels())
        variants, benchmarks = self.whole.with_variants, self.listed_benchmarks()
        found.variants = {one.environment: Variant(one.variant, one.settings.conditions[0]) for one in variants}
        found.wanted = {one.environment: replace(one, benchmarks=benchmarks).series for one in variants}
        found.benchmarks = {case.label: case for case in benchmarks}
        found.swept = sweep_files.rules(sweep_files.load_all(self.results_dir))
        found.triage, found.explain_seconds = self.settings.triage, self.settings.explain_seconds
        found.gone = {one.hash for one in found.revisions if not self.revisions.is_available(one.hash)}
        found.passed_over = [
            one if commits[-1:] == self.history[-1:] else replace(one, is_newest=False)
            for one in self.revisions.passed_over
        ]
        return found

    def result_file(self, commit: str) -> Path:
        return results.result_file(self.results_dir, this_machine().name, commit, self.environment)

    def notes(self) -> list[note_files.Notes]:
        """The notes of this environment, from every machine."""
        return [notes for _, notes in note_files.all_notes(self.results_dir) if notes.environment == self.environment]

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Admits one run at a time, and sets damaged files aside first."""
        state = self.root / ".asv"
        for folder in (self.root, self.results_dir, state):
            if folder.exists() and not os.access(folder, os.W_OK):
                raise CannotMeasure(f"{folder} is read-only, and results are kept there. Make it writable.")
        with cache.hold(state / "lock", "using this workspace"):
            repair.repair(self.results_dir, state / "checked")
            yield
