"""What a command or a call of the API was asked for: its options, filled in from the workspace if there is one."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from pathlib import Path

from opperf_lib import catalog, variables
from opperf_lib.builds.git import Repository
from opperf_lib.builds.locate import Locator
from opperf_lib.catalog import code, modelfile, selection
from opperf_lib.catalog.aliases import ALIASES
from opperf_lib.catalog.case import Case, Suite, operator_of
from opperf_lib.catalog.casefile import read_cases
from opperf_lib.catalog.code import CodeCase
from opperf_lib.catalog.model import MODEL, Layer
from opperf_lib.catalog.selection import Shard
from opperf_lib.compare.verdicts import Rules, pairs_for, parse_threshold
from opperf_lib.errors import BadInput, suggestion
from opperf_lib.records import USUAL_METRICS, Conditions, Metric, parse_device, parse_dtype
from opperf_lib.runner import discovery
from opperf_lib.runner.machine import parse_threads
from opperf_lib.runner.plan import Plan
from opperf_lib.runner.pool import DEFAULT_TIMEOUT
from opperf_lib.tracking.config import Settings
from opperf_lib.tracking.workspace import Workspace


@dataclass(frozen=True)
class Changes:
    """What a user has asked for in place of some conditions."""

    device: str | None = None
    dtype: str | None = None
    threads: int | str | None = None
    env: Mapping[str, str] = field(default_factory=dict)

    def to(self, usual: Conditions) -> Conditions:
        variables.check(self.env)
        return replace(
            usual.with_variables(self.env),
            device=parse_device(self.device or usual.device),
            dtype=parse_dtype(self.dtype or usual.dtype),
            threads=usual.threads if self.threads is None else parse_threads(self.threads),
        )


@dataclass(frozen=True)
class UserRequest:
    repo: str | None = None
    suite: str | None = None
    categories: tuple[str, ...] = ()
    operators: tuple[str, ...] = ()
    case_files: tuple[Path, ...] = ()
    model: Path | None = None
    shapes: tuple[str, ...] = ()
    shard: str | None = None
    affected: bool = False
    metrics: tuple[str, ...] = ()
    device: str | None = None
    dtype: str | None = None
    threads: int | str | None = None
    stock_malloc: bool = False
    timeout: float = DEFAULT_TIMEOUT
    threshold: str | None = None
    pairs: int | None = None
    cluster: str | None = None
    _: KW_ONLY
    env: Mapping[str, str] = field(default_factory=dict)
    base: Changes = field(default_factory=Changes)
    head: Changes = field(default_factory=Changes)
    also_metrics: tuple[str, ...] = ()
    usual_metrics: tuple[Metric, ...] = USUAL_METRICS
    fuse: bool = False
    with_layers: bool = True  # they are only leads, so a bisection or a history has no use for them
    bench: tuple[str, ...] = ()
    variant: str | None = None
    folder: Path | None = None  # where to look for the workspace, in place of the current folder

    @cached_property
    def workspace(self) -> Workspace | None:
        if self.variant:
            return Workspace.require(self.folder).under(self.variant)
        return Workspace.require(self.folder) if self.folder else Workspace.find()

    @property
    def settings(self) -> Settings:
        return self.workspace.settings if self.workspace else Settings()

    @cached_property
    def locator(self) -> Locator:
        if self.repo:
            return Locator(Repository.open(self.repo), self.settings.build)
        return self.workspace.locator if self.workspace else Locator()

    def build_or_default(self, word: str | None) -> str:
        word = word or self.locator.default()
        self.locator.check(word)
        return word

    @property
    def conditions(self) -> Conditions:
        """Those that both sides start from."""
        usual = self.settings.conditions[0]
        if self.stock_malloc:
            usual = replace(usual, tune_malloc=False, env=None).with_variables(self.settings.env)
        return Changes(self.device, self.dtype, self.threads, self.env).to(usual)

    @property
    def sides(self) -> tuple[Conditions, Conditions]:
        return self.base.to(self.conditions), self.head.to(self.conditions)

    @property
    def makes_a_choice(self) -> bool:
        """Of cases or metrics, in place of the workspace's."""
        of_cases = (self.suite, self.categories, self.operators, self.case_files, self.model, self.shapes, self.shard)
        return any((*of_cases, self.bench, self.fuse, self.metrics, self.also_metrics))

    @property
    def _brings_cases(self) -> bool:
        """They take the place of a suite, unless one is named too."""
        return bool(self.case_files or self.model or self.bench)

    @property
    def own_labels(self) -> list[str]:
        return [case.label for case in self.workspace.own_cases] if self.workspace else []

    @property
    def rules(self) -> Rules:
        usual = self.settings.rules
        threshold = usual.threshold if self.threshold is None else parse_threshold(self.threshold)
        pairs = max(usual.most_pairs, pairs_for(threshold)) if threshold < usual.threshold else usual.most_pairs
        return replace(usual, threshold=threshold, most_pairs=pairs if self.pairs is None else self.pairs)

    def plan(self, build: str | None) -> Plan:
        """`build` is asked for a model's layers and the workspace's benchmarks, and is left alone otherwise."""
        shard, metrics = Shard.parse(self.shard) if self.shard else None, self._metrics()
        if shard and self.cluster:
            raise BadInput("--cluster makes its own shards, so leave --shard out.")
        suite, own, notes = self._suite(), read_cases(self.case_files), self._notes_on_variables()
        of_model: list[Case] = []
        if self.model or self.shapes or self.fuse:
            of_model, about_the_model = self._model_cases(build)
            own, notes = own + of_model, (*notes, *about_the_model)
        if self.bench:
            own += code.matching(self._benchmarks(build), self.bench)
        any_suite, known_to_run = False, frozenset[str]()
        if not self._brings_cases:
            narrowed = bool(self.categories or self.operators or self.affected)
            if self.workspace and (narrowed or not suite):
                own = self.workspace.own_cases
                known_to_run = self.workspace.labels_known_to_run() if own else known_to_run
                own = [*own, *(self._benchmarks(build) if self._may_choose_benchmarks(own) else ())]
            any_suite, suite = narrowed and not suite, suite or self.settings.suite
        chosen = tuple(selection.choose(suite, self.categories, self.operators, own, any_suite=any_suite))
        if of_model and of_model[0] in chosen:  # without the whole graph, a layer is a case like any other
            chosen = tuple(Layer(**vars(case)) if case in of_model[1:] else case for case in chosen)
        plan = Plan(chosen, metrics, shard, notes, self._repeatable(), known_to_run=known_to_run)
        if not replace(plan, shard=None).series:
            raise BadInput(f"none of the chosen cases has {' or '.join(metrics)}.")
        return plan

    def _suite(self) -> Suite | None:
        if self.suite and self.suite.lower() not in list(Suite):
            raise BadInput(f'no suite "{self.suite}": use {", ".join(Suite)}.{suggestion(self.suite, Suite)}')
        return Suite(self.suite.lower()) if self.suite else None

    def _metrics(self) -> tuple[Metric, ...]:
        chosen = set() if self.metrics else set(self.usual_metrics)
        for pattern in (*self.metrics, *self.also_metrics):
            found = selection.matching(pattern, Metric)
            if not found:
                raise BadInput(
                    f'no metric "{pattern}": use {", ".join(Metric)}, or a glob.{suggestion(pattern, Metric)}'
                )
            chosen |= set(map(Metric, found))
        return tuple(metric for metric in Metric if metric in chosen)

    def _notes_on_variables(self) -> tuple[str, ...]:
        threads = str(self.conditions.threads)
        ignored = [name for name in variables.SET_BY_THREADS if os.environ.get(name, threads) != threads]
        return tuple(
            f"The inherited {name}={os.environ[name]} does not apply, because --threads sets it." for name in ignored
        )

    def _model_cases(self, build: str | None) -> tuple[list[Case], list[str]]:
        """The whole graph, then its layers where they may be chosen; and notes on them."""
        if not (self.model and self.shapes):
            raise BadInput("--model and --shape go together, as in --model net-symbol.json --shape data=1,3,224,224.")
        model = modelfile.read_model(self.model, modelfile.parse_inputs(self.shapes), fuse=self.fuse)
        note = (
            f"Its weights are those of {model.weights.name}." if model.weights else "Its weights are drawn at random."
        )
        notes = [f"{model.label} is the whole graph. {note}"]
        only_whole = self.operators and all(operator_of(pattern).lower() == MODEL for pattern in self.operators)
        if self.fuse or only_whole or not self.with_layers:
            return [model], notes
        layers, about_them = discovery.layers_of(model, self.locator.build(self.build_or_default(build)))
        return [model, *layers], notes + about_them

    def _benchmarks(self, build: str | None) -> Sequence[CodeCase]:
        if not (self.workspace and code.has_users_code(self.workspace.benchmark_dir)):
            return ()
        return discovery.benchmarks_in(self.workspace.benchmark_dir, self.locator.build(self.build_or_default(build)))

    def _may_choose_benchmarks(self, own: Sequence[Case]) -> bool:
        """Finding them takes a build, which a choice among the other cases should not wait for."""
        if self.categories and not any(selection.matching(one, [catalog.USER_CATEGORY]) for one in self.categories):
            return False
        labels = [*catalog.CASES, *(case.label for case in own)]
        names = [*labels, *map(operator_of, labels), *ALIASES]
        return not (self.operators and all(pattern in names for pattern in self.operators))

    def _repeatable(self) -> tuple[str, ...]:
        """The options that a command which reproduces one finding must repeat."""
        usual, (base, head), rules = self.settings.conditions[0], self.sides, self.rules
        shared = [name for name in ("device", "dtype", "threads") if getattr(base, name) == getattr(head, name)]
        removed = dict(usual.variables).keys() - dict(base.variables).keys() - dict(head.variables).keys()
        pairs = [
            ("--repo", self.repo),
            ("--variant", self.variant),
            *((f"--{name}", getattr(base, name)) for name in shared if getattr(base, name) != getattr(usual, name)),
            *(("--env", f"{name}=") for name in sorted(removed)),
            ("--threshold", rules.threshold != self.settings.rules.threshold and f"{rules.threshold * 100:g}%"),
            ("--pairs", self.pairs),
            ("--timeout", self.timeout != DEFAULT_TIMEOUT and f"{self.timeout:g}s"),
            ("--suite", self.suite if self._brings_cases or self.suite == catalog.Suite.LARGE else None),
            *(("--cases", path) for path in self.case_files),
            ("--model", self.model),
            *(("--bench", pattern) for pattern in self.bench),
            *(("--shape", shape) for shape in self.shapes),
        ]
        words = [str(word) for pair in pairs if pair[1] for word in pair]
        return (*words, "--fuse") if self.fuse else tuple(words)
