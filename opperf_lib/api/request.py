"""What a command or a call of the API was asked for: its options, filled in from the workspace if there is one."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from opperf_lib import catalog
from opperf_lib.api.keywords import Comparing, OfCases, OfMetrics, check_keywords, duration, words
from opperf_lib.builds.git import Repository
from opperf_lib.builds.locate import Locator
from opperf_lib.catalog import code, modelfile, selection
from opperf_lib.catalog.aliases import ALIASES
from opperf_lib.catalog.case import Case, Suite, operator_of
from opperf_lib.catalog.casefile import read_cases
from opperf_lib.catalog.code import CodeCase
from opperf_lib.catalog.model import Layer, names_a_model
from opperf_lib.catalog.selection import Shard
from opperf_lib.compare.accept import Acceptance, unmatched
from opperf_lib.compare.verdicts import Rules, pairs_for, parse_threshold
from opperf_lib.errors import BadInput, suggestion
from opperf_lib.records import USUAL_METRICS, Conditions, Metric, parse_device, parse_dtype
from opperf_lib.runner import discovery
from opperf_lib.runner.machine import parse_threads
from opperf_lib.runner.plan import Plan
from opperf_lib.runner.pool import DEFAULT_TIMEOUT
from opperf_lib.system import variables
from opperf_lib.workspace.config import Settings
from opperf_lib.workspace.workspace import Workspace


@dataclass(frozen=True)
class Changes:
    """What a user has asked for in place of some conditions."""

    device: str | None = None
    dtype: str | None = None
    threads: int | str | None = None
    env: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def given_as(cls, given: Mapping[str, Any], prefix: str = "") -> "Changes":
        env = given.get(f"{prefix}env") or {}
        env = (
            {name: str(value) for name, value in env.items()}
            if isinstance(env, Mapping)
            else variables.parse(words(env))
        )
        return cls(given.get(f"{prefix}device"), given.get(f"{prefix}dtype"), given.get(f"{prefix}threads"), env)

    def to(self, usual: Conditions) -> Conditions:
        variables.check(self.env)
        return replace(
            usual.with_variables(self.env),
            device=parse_device(self.device or usual.device),
            dtype=parse_dtype(self.dtype or usual.dtype),
            threads=usual.threads if self.threads is None else parse_threads(self.threads),
        )


class UserRequest:
    usual_metrics: tuple[Metric, ...] = USUAL_METRICS
    with_layers = True  # they are only leads, so a bisection or a history has no use for them
    affected = False
    _found_benchmarks: Sequence[CodeCase] | None = None

    def __init__(
        self,
        given: Mapping[str, Any],
        kind: object = Comparing,
        *,
        usual_metrics: tuple[Metric, ...] = usual_metrics,
        with_layers: bool = with_layers,
        affected: bool = affected,
    ) -> None:
        """`kind` is the class of `keywords` whose keywords may be given."""
        check_keywords(given, kind)
        self.given = cast(Comparing, {key: _settled(value) for key, value in given.items()})
        self.usual_metrics, self.with_layers, self.affected = usual_metrics, with_layers, affected

    @property
    def folder(self) -> Path | None:
        """Where to look for the workspace, in place of the current folder."""
        return Path(folder) if (folder := self.given.get("workspace")) else None

    @property
    def timeout(self) -> float:
        return duration(DEFAULT_TIMEOUT if (typed := self.given.get("timeout")) is None else typed)

    @property
    def _shapes(self) -> tuple[str, ...]:
        shapes = self.given.get("shape")
        if isinstance(shapes, Mapping):
            return tuple(f"{name}={modelfile.shape_as_typed(sides)}" for name, sides in shapes.items())
        return words(shapes)

    @cached_property
    def workspace(self) -> Workspace | None:
        if variant := self.given.get("variant"):
            return Workspace.require(self.folder).under(variant)
        return Workspace.require(self.folder) if self.folder else Workspace.find()

    @property
    def settings(self) -> Settings:
        return self.workspace.settings if self.workspace else Settings()

    @cached_property
    def locator(self) -> Locator:
        if repo := self.given.get("repo"):
            return Locator(Repository.open(os.fspath(repo)), self.settings.build)
        return self.workspace.locator if self.workspace else Locator()

    def build_or_default(self, word: str | None) -> str:
        word = word or self.locator.default()
        self.locator.check(word)
        return word

    @property
    def conditions(self) -> Conditions:
        """The conditions that both sides start from."""
        usual = self.settings.conditions[0]
        if self.given.get("stock_malloc"):
            usual = replace(usual, tune_malloc=False, env=None).with_variables(self.settings.env)
        return Changes.given_as(self.given).to(usual)

    @property
    def sides(self) -> tuple[Conditions, Conditions]:
        base, head = (Changes.given_as(self.given, prefix).to(self.conditions) for prefix in ("base_", "head_"))
        return base, head

    @property
    def makes_a_choice(self) -> bool:
        """Whether it names cases or metrics, in place of the workspace's."""
        choosing = (OfCases.__optional_keys__ | OfMetrics.__optional_keys__) - {"variant"}
        return any(self.given.get(key) for key in choosing)

    @property
    def _brings_cases(self) -> bool:
        """They take the place of a suite, unless one is named too."""
        return any(self.given.get(key) for key in ("cases", "model", "bench"))

    @property
    def own_labels(self) -> list[str]:
        """The labels that an accept entry may name beside the catalogue's, whether or not they are chosen."""
        if not (self.workspace and self.settings.accept):
            return []
        return [*self.workspace.own_labels(), *(case.label for case in self._found_benchmarks or ())]

    @property
    def acceptances(self) -> list[Acceptance]:
        """An entry for a module of the user's benchmarks is left out where none of them has been looked for."""
        if not self.workspace or self._found_benchmarks is not None:
            return list(self.settings.accept)
        modules = {file.stem for file in self.workspace.benchmark_dir.glob("*")}
        return [entry for entry in self.settings.accept if not _is_for_a_module(entry, modules, self.own_labels)]

    @property
    def rules(self) -> Rules:
        usual, typed, most = self.settings.rules, self.given.get("threshold"), self.given.get("pairs")
        threshold = usual.threshold if typed is None else parse_threshold(str(typed))
        pairs = max(usual.most_pairs, pairs_for(threshold)) if threshold < usual.threshold else usual.most_pairs
        return replace(usual, threshold=threshold, most_pairs=pairs if most is None else most)

    def plan(self, build: str | None) -> Plan:
        """`build` is asked for a model's layers and the workspace's benchmarks, and is left alone otherwise."""
        shard = Shard.parse(typed) if (typed := self.given.get("shard")) else None
        metrics, categories, operators = self._metrics(), words(self.given.get("category")), words(self.given.get("op"))
        suite, own, notes = (
            self._suite(),
            read_cases(map(Path, words(self.given.get("cases")))),
            self._notes_on_variables(),
        )
        of_model: list[Case] = []
        if self.given.get("model") or self._shapes or self.given.get("fuse"):
            of_model, about_the_model = self._model_cases(build)
            own, notes = own + of_model, (*notes, *about_the_model)
        if patterns := words(self.given.get("bench")):
            own += code.matching(self._benchmarks(build), patterns)
        any_suite, known_to_run = False, frozenset[str]()
        if not self._brings_cases:
            narrowed = bool(categories or operators or self.affected)
            if self.workspace and (narrowed or not suite):
                own = self.workspace.own_cases
                known_to_run = self.workspace.labels_known_to_run() if own else known_to_run
                own = [*own, *(self._benchmarks(build) if self._may_choose_benchmarks(own) else ())]
            any_suite, suite = narrowed and not suite, suite or self.settings.suite
        chosen = tuple(selection.choose(suite, categories, operators, own, any_suite=any_suite))
        if of_model and of_model[0] in chosen:  # without the whole graph, a layer is a case like any other
            chosen = tuple(
                Layer(**vars(case), model=of_model[0].label) if case in of_model[1:] else case for case in chosen
            )
        plan = Plan(chosen, metrics, shard, notes, self._repeatable(), known_to_run=known_to_run)
        if not replace(plan, shard=None).series:
            raise BadInput(f"none of the chosen cases has {' or '.join(metrics)}.")
        return plan

    def _suite(self) -> Suite | None:
        name = self.given.get("suite")
        if name and name.lower() not in list(Suite):
            raise BadInput(f'no suite "{name}": use {", ".join(Suite)}.{suggestion(name, Suite)}')
        return Suite(name.lower()) if name else None

    def _metrics(self) -> tuple[Metric, ...]:
        chosen = set() if words(self.given.get("metric")) else set(self.usual_metrics)
        for pattern in (*words(self.given.get("metric")), *words(self.given.get("also_metric"))):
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
        file, fuse = self.given.get("model"), self.given.get("fuse", False)
        if not (file and self._shapes):
            raise BadInput("--model and --shape go together, as in --model net-symbol.json --shape data=1,3,224,224.")
        model = modelfile.read_model(Path(file), modelfile.parse_inputs(self._shapes), fuse=fuse)
        note = (
            f"Its weights are those of {model.weights.name}." if model.weights else "Its weights are drawn at random."
        )
        notes = [f"{model.label} is the whole graph. {note}"]
        operators = words(self.given.get("op"))
        only_whole = operators and all(names_a_model(pattern.lower()) for pattern in operators)
        if fuse or only_whole or not self.with_layers:
            return [model], notes
        layers, about_them = discovery.layers_of(model, self.locator.build(self.build_or_default(build)))
        return [model, *layers], notes + about_them

    def _benchmarks(self, build: str | None) -> Sequence[CodeCase]:
        if not (self.workspace and code.has_users_code(self.workspace.benchmark_dir)):
            return ()
        lister = self.locator.build(self.build_or_default(build))
        self._found_benchmarks = discovery.benchmarks_in(self.workspace.benchmark_dir, lister)
        return self._found_benchmarks

    def _may_choose_benchmarks(self, own: Sequence[Case]) -> bool:
        """Finding them takes a build, which a choice among the other cases should not wait for."""
        categories, operators = words(self.given.get("category")), words(self.given.get("op"))
        if categories and not any(selection.matching(one, [catalog.USER_CATEGORY]) for one in categories):
            return False
        labels = [*catalog.CASES, *(case.label for case in own)]
        names = [*labels, *map(operator_of, labels), *ALIASES]
        return not (operators and all(pattern in names for pattern in operators))

    def _repeatable(self) -> tuple[str, ...]:
        """The options that a command which reproduces one finding must repeat."""
        usual, (base, head), rules = self.settings.conditions[0], self.sides, self.rules
        shared = [name for name in ("device", "dtype", "threads") if getattr(base, name) == getattr(head, name)]
        removed = dict(usual.variables).keys() - dict(base.variables).keys() - dict(head.variables).keys()
        pairs = [
            ("--repo", self.given.get("repo")),
            ("--variant", self.given.get("variant")),
            *((f"--{name}", getattr(base, name)) for name in shared if getattr(base, name) != getattr(usual, name)),
            *(("--env", f"{name}=") for name in sorted(removed)),
            ("--threshold", rules.threshold != self.settings.rules.threshold and f"{rules.threshold * 100:g}%"),
            ("--pairs", self.given.get("pairs")),
            ("--timeout", self.timeout != DEFAULT_TIMEOUT and f"{self.timeout:g}s"),
            ("--suite", self._suite() if self._brings_cases or self._suite() is Suite.LARGE else None),
            *(("--cases", path) for path in words(self.given.get("cases"))),
            ("--model", self.given.get("model")),
            *(("--bench", pattern) for pattern in words(self.given.get("bench"))),
            *(("--shape", shape) for shape in self._shapes),
        ]
        typed = [str(word) for pair in pairs if pair[1] for word in pair]
        return (*typed, "--fuse") if self.given.get("fuse") else tuple(typed)


def _is_for_a_module(entry: Acceptance, modules: Collection[str], labels: Collection[str]) -> bool:
    start = re.split(r"[./]", entry.case)[0]
    return bool(unmatched(entry, labels) and selection.matching(start, modules))


def _settled(value: object) -> object:
    """A repeated option may be given as an iterator, which can be read only once."""
    return tuple(value) if isinstance(value, Iterator) else value
