"""Which cases and metrics a command or a call of the API was asked for, and the plan that follows."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from opperf_lib import catalog
from opperf_lib.api import environments, own_models
from opperf_lib.api.circumstances import Circumstances
from opperf_lib.api.keywords import Comparing, OfCases, OfMetrics, words
from opperf_lib.api.own_models import OwnModels
from opperf_lib.builds.build import Build
from opperf_lib.builds.histories.base import History
from opperf_lib.builds.packages.needs import without_secrets
from opperf_lib.catalog import benchmark_files, code, of_revision, script, selection
from opperf_lib.catalog.aliases import ALIASES
from opperf_lib.catalog.case import Case, Suite, operator_of
from opperf_lib.catalog.casefile import read_cases
from opperf_lib.catalog.code import CodeCase
from opperf_lib.catalog.model import Layer, ModelCase, names_a_model
from opperf_lib.catalog.script import ScriptCase
from opperf_lib.catalog.selection import Shard
from opperf_lib.compare.accept import Acceptance, unmatched
from opperf_lib.errors import BadInput, suggestion
from opperf_lib.records import LONG_RUN_METRICS, USUAL_METRICS, Conditions, Metric
from opperf_lib.runner import discovery
from opperf_lib.runner.plan import Plan
from opperf_lib.runner.pool import DEFAULT_TIMEOUT


class UserRequest(Circumstances):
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
        super().__init__(given, kind)
        self.usual_metrics, self.with_layers, self.affected = usual_metrics, with_layers, affected

    @property
    def makes_a_choice(self) -> bool:
        """Whether it names cases or metrics, in place of the workspace's."""
        choosing = (OfCases.__optional_keys__ | OfMetrics.__optional_keys__) - {"variant", "long_run"}
        return any(self.given.get(key) for key in choosing)

    @property
    def _brings_cases(self) -> bool:
        """They take the place of a suite, unless one is named too."""
        return any(self.given.get(key) for key in ("cases", "call", "script", "bench")) or bool(OwnModels(self.given))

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

    def plan(self, build: str | None, head: str | None = None) -> Plan:
        """`build` is asked for a model's layers and, like `head`, for the workspace's benchmarks, if it must be."""
        shard = Shard.parse(typed) if (typed := self.given.get("shard")) else None
        metrics, categories, operators = self._metrics(), words(self.given.get("category")), words(self.given.get("op"))
        suite, own, notes = (
            self._suite(),
            read_cases(map(Path, words(self.given.get("cases"))), words(self.given.get("call"))),
            self._notes_on_variables(),
        )
        models = OwnModels(self.given).cases() if OwnModels(self.given) else []
        models = [of_revision.with_its_graph(model, self._history.path_of) for model in models]
        model_of: dict[Case, ModelCase] = {}  # a layer that two models share is measured once
        for model in models:
            layers, about_them = self._layers(model, build)
            taken = {layer.label for layer in model_of}
            layers = [layer for layer in layers if layer.label not in taken]
            model_of |= dict.fromkeys(layers, model)
            own, notes = [*own, model, *layers], (*notes, *own_models.notes_on(model), *about_them)
        own += self.scripts
        if patterns := words(self.given.get("bench")):
            own += code.matching(self._benchmarks(build, head), patterns)
        any_suite, known_to_run = False, frozenset[str]()
        if not self._brings_cases:
            narrowed = bool(categories or operators or self.affected)
            if self.workspace and (narrowed or not suite):
                own = self.workspace.own_cases
                known_to_run = self.workspace.labels_known_to_run() if own else known_to_run
                own = [*own, *(self._benchmarks(build, head) if self._may_choose_benchmarks(own) else ())]
            any_suite, suite = narrowed and not suite, suite or self.settings.suite
            if not (self._history.is_of_mxnet or categories or operators or self._suite()):
                any_suite, suite = False, self._suite_of_application(own)
        chosen, left_out = self._in_these_dtypes(
            selection.choose(suite, categories, operators, own, any_suite=any_suite)
        )
        chosen = tuple(map(self._with_patience, chosen if models else OwnModels(self.given).hybridized(chosen)))
        if any(side.processes > 1 for side in self.sides) and (whole := [one for one in chosen if one.whole_run]):
            raise BadInput(f"{whole[0].label} is one whole run, and --processes is for calls that repeat.")
        # Without the whole graph, a layer is a case like any other.
        leads = {layer: model.label for layer, model in model_of.items() if model in chosen}
        chosen = tuple(Layer(**vars(case), model=leads[case]) if case in leads else case for case in chosen)
        plan = Plan(chosen, metrics, shard, (*notes, *left_out), self._repeatable(), known_to_run=known_to_run)
        plan = replace(plan, long_run=self._long_run())
        plan = replace(plan, models=own_models.side_names(models[0]) if models else OwnModels(self.given).ways_apart())
        if not replace(plan, shard=None).series:
            raise BadInput(f"none of the chosen cases has {' or '.join(metrics)}.")
        return plan

    @property
    def _history(self) -> History:
        """A workspace's is not opened for this, since that may mean fetching it."""
        return self.workspace.revisions if self.workspace and not self.given.get("repo") else self.locator.revisions

    def _suite_of_application(self, own: Sequence[Case]) -> Suite | None:
        """MXNet's operators do not change with an application, so they are measured only where it asks for them."""
        suite = self.settings.suite if self.workspace and not self.workspace.revisions.is_of_mxnet else None
        if not (suite or own):
            raise BadInput("an application is measured on cases of your own: give --script, --model or --cases.")
        return suite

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
            metrics = set(map(Metric, found))
            chosen |= metrics - set(LONG_RUN_METRICS) or metrics
        return tuple(metric for metric in Metric if metric in chosen)

    def _long_run(self) -> bool | None:
        return self.given.get("long_run") if self.settings.long_run else False

    @cached_property
    def scripts(self) -> list[ScriptCase]:
        files, arguments = dict.fromkeys(words(self.given.get("script"))), words(self.given.get("arguments"))
        if arguments and not files:
            raise BadInput("arguments need a script, as in --script train.py -- --epochs 1.")
        cases = [script.read_script(Path(file), arguments, Path.cwd()) for file in files]
        cases = [of_revision.with_its_source(case, self._history.application_folder) for case in cases]
        return script.with_distinct_labels(cases, "Rename one.")

    def _with_patience(self, case: Case) -> Case:
        """A limit that the user has typed holds for a whole run too."""
        patience = case.whole_run
        if patience and self.given.get("timeout") is not None:
            patience = patience._replace(with_a_run=self.timeout)
        if patience and self.given.get("pairs") is not None:
            patience = patience._replace(with_all_pairs=math.inf)
        return case.with_patience(patience) if patience else case

    def _build_that_lists(self, word: str | None) -> Build:
        """The base's, since only what it knows can be compared."""
        return self.locator.build(self.build_or_default(word), self.additions_of_sides[0])

    def _layers(self, model: ModelCase, build: str | None) -> tuple[list[Case], list[str]]:
        """A model's layers, where they may be chosen, and notes on them."""
        operators = words(self.given.get("op"))
        only_whole = operators and all(names_a_model(pattern.lower()) for pattern in operators)
        if model.is_rewritten or model.has_rival or only_whole or not self.with_layers:
            return [], []
        return discovery.layers_of(model, self._build_that_lists(build))

    def _in_these_dtypes(self, cases: Sequence[Case]) -> tuple[tuple[Case, ...], list[str]]:
        """A dtype that no build could give a case is a mistake, or among other cases a reason to leave it out."""
        dtypes = {side.dtype for side in self.sides}
        is_typed = any(self.given.get(key) for key in ("dtype", "base_dtype", "head_dtype"))
        refused = {case: why for case in cases for dtype in dtypes if is_typed and (why := case.refusal_of(dtype))}
        if len(dtypes) == 1 and not (OwnModels(self.given) or self.scripts):  # both sides skip it, and say why
            refused = {}
        for case, why in refused.items():
            if len(refused) == len(cases) or (case.origin and self._brings_cases):
                raise BadInput(f"{case.label}: {why}.")
        notes = [f"Left out {case.label}: {why}." for case, why in refused.items()]
        return tuple(case for case in cases if case not in refused), notes

    def _benchmarks(self, build: str | None, head: str | None) -> Sequence[CodeCase]:
        if not (self.workspace and benchmark_files.has_users_code(self.workspace.benchmark_dir)):
            return ()
        builds = [self._build_that_lists(build)]
        builds += [self.locator.build(head, self.additions_of_sides[1])] if head else []
        sides = dict.fromkeys(zip(builds, (Conditions(env=side.env) for side in self.sides), strict=False))
        self._found_benchmarks = benchmark_files.merged(
            discovery.benchmarks_in(self.workspace.benchmark_dir, *side, self.timeout) for side in sides
        )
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
            *(("--repo", without_secrets(repo)) for repo in words(self.given.get("repo") or None)),
            *environments.as_options(self.given),
            ("--variant", self.given.get("variant")),
            *((f"--{name}", getattr(base, name)) for name in shared if getattr(base, name) != getattr(usual, name)),
            *(("--env", f"{name}=") for name in sorted(removed)),
            ("--threshold", rules.threshold != self.settings.rules.threshold and f"{rules.threshold * 100:g}%"),
            ("--pairs", self.given.get("pairs")),
            ("--timeout", self.timeout != DEFAULT_TIMEOUT and f"{self.timeout:g}s"),
            ("--suite", self._suite() if self._brings_cases or self._suite() is Suite.LARGE else None),
            *(("--cases", path) for path in words(self.given.get("cases"))),
            *(("--call", text) for text in words(self.given.get("call"))),
            ("--least-agreement", self.given.get("least_agreement")),
            *(("--script", file) for file in words(self.given.get("script"))),
            *(("--bench", pattern) for pattern in words(self.given.get("bench"))),
        ]
        typed = [str(word) for pair in pairs if pair[1] for word in pair]
        arguments = [f"--arguments={word}" for word in words(self.given.get("arguments"))]
        return (*typed, *OwnModels(self.given).options(), *arguments)


def _is_for_a_module(entry: Acceptance, modules: Collection[str], labels: Collection[str]) -> bool:
    start = re.split(r"[./]", entry.case)[0]
    return bool(unmatched(entry, labels) and selection.matching(start, modules))
