"""The `opperf` section of asv.conf.json, checked with the rest of the file."""

import dataclasses
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import json5
import msgspec

from opperf_lib import storage
from opperf_lib.archive.status_report import Triage
from opperf_lib.builds.histories import application
from opperf_lib.builds.recipe import Recipe, warn_of_asv_commands
from opperf_lib.catalog.benchmark_files import has_users_code
from opperf_lib.catalog.case import Suite
from opperf_lib.catalog.modelfile import ListedModel
from opperf_lib.catalog.script import ListedScript
from opperf_lib.catalog.selection import matching
from opperf_lib.compare import gate
from opperf_lib.compare.accept import Acceptance
from opperf_lib.compare.verdicts import Rules, pairs_for, parse_threshold
from opperf_lib.errors import BadInput, suggestion
from opperf_lib.records import Conditions, Metric, parse_device, parse_dtype
from opperf_lib.runner.lanes import parse_threads
from opperf_lib.system import files, variables
from opperf_lib.workspace import asv_environment

FILE_NAME = "asv.conf.json"
FORMAT = 1
# Listed here because asv is slow to import, and most commands do not need it.
ASV_KEYS = (
    "benchmark_dir", "branches", "build_cache_size", "build_command", "conda_channels", "conda_environment_file",
    "default_benchmark_timeout", "dvcs", "env_dir", "environment_type", "exclude", "hash_length", "html_dir", "include",
    "install_command", "install_timeout", "launch_method", "matrix", "plugins", "project", "project_url", "pythons",
    "regressions_first_commits", "regressions_thresholds", "repo", "repo_subdir", "results_dir", "show_commit_url",
    "uninstall_command", "version",
)  # fmt: skip
_OF_A_VARIANT = (
    "threads",
    "tune_malloc",
    "env",
    "dtypes",
    "devices",
    "suite",
    "cases",
    "models",
    "scripts",
    "threshold",
    "python",
    "packages",
)
_VARIANT_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,39}")  # it becomes part of file names


@dataclass(frozen=True)
class Settings:
    format: int = FORMAT
    suite: Suite | None = Suite.CORE
    cases: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ("float32",)
    devices: tuple[str, ...] = ("cpu",)
    threads: int = 1
    tune_malloc: bool = True
    threshold: str = "5%"
    memory_floor: int = Rules.memory_floor
    pairs: int = Rules.most_pairs
    track_pairs: int | None = None  # fewer make `track` quicker, and leave more results unsure
    baseline_steps: int = 10
    accept: tuple[Acceptance, ...] = ()
    build: Recipe = field(default_factory=Recipe)
    rechecks: int = 16  # the most comparisons that one run of `track` makes to tell how regressions stand now
    explain_seconds: int = 180  # how long one run of `track` may spend on saying why
    env: Mapping[str, str] = field(default_factory=dict)
    models: tuple[ListedModel, ...] = ()
    variants: Mapping[str, "Settings"] = field(default_factory=dict)  # each whole: what it leaves out is filled in
    python: str | None = None
    packages: tuple[str, ...] = ()
    mxnet: str | None = None
    long_run: bool = True  # false leaves only the long runs that --metric names or the guard calls for
    fail_on: tuple[str, ...] = ()  # the default of --fail-on
    triage: tuple[Triage, ...] = ()
    sweep_seconds: int = 60  # how long `track` sweeps each new revision, and `compare --sweep` its operators
    scripts: tuple[ListedScript, ...] = ()
    jobs: int | None = None  # the default of --jobs

    def on(self, python: str) -> "Settings":
        """The same settings for another Python. A variant that has one of its own keeps it."""
        variants = {name: one.on(python) if one.python == self.python else one for name, one in self.variants.items()}
        return replace(self, python=python, variants=variants)

    @property
    def rules(self) -> Rules:
        return Rules(parse_threshold(self.threshold), self.memory_floor, self.pairs, jobs=self.jobs)

    @property
    def track_rules(self) -> Rules:
        return replace(self.rules, pairs_unless_large=self.track_pairs)

    @property
    def conditions(self) -> list[Conditions]:
        return [
            Conditions(device, dtype, self.threads, self.tune_malloc).with_variables(self.env)
            for device in self.devices
            for dtype in self.dtypes
        ]


def read(path: Path) -> dict[str, Any]:
    """The whole file, which may hold comments."""
    try:
        data = json5.loads(files.read_text(path, files.MEGABYTE), allow_duplicate_keys=False)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path}: not valid JSON: {str(error).replace('<string>:', 'line ')}.") from None
    if not isinstance(data, dict):
        raise BadInput(f"{path}: it must hold one JSON object.")
    return data


def is_ours(path: Path) -> bool:
    """A faulty file raises only if it speaks of opperf, since another project's faults are not ours to report."""
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    try:
        return read(path).get("environment_type") == "opperf"
    except BadInput:
        with path.open("rb") as stream:
            if b"opperf" in stream.read(files.MEGABYTE).replace(b"\0", b""):  # in UTF-16 too
                raise
        return False


def settings_in(data: dict[str, Any], path: Path) -> Settings:
    try:
        _check_asv_values(data)
        section = asv_environment.as_settings(data, _object(data.get("opperf", {}), "opperf"))
        if "mxnet" in section or data["repo"].startswith(f"{application.KIND}:"):
            section.setdefault("suite", None)
        if isinstance(section.get("format"), int) and section["format"] > FORMAT:
            raise BadInput(f"its format is {section['format']}, and this opperf reads format {FORMAT}. Upgrade opperf.")
        variants = _object(section.get("variants", {}), "variants")
        usual, others = _settings(section), {name: _variant(name, variants[name], section) for name in variants}
        is_empty = any(not (one.suite or one.cases or one.models or one.scripts) for one in (usual, *others.values()))
        if is_empty and not has_users_code(path.parent / data.get("benchmark_dir", "benchmarks")):
            raise BadInput(
                "nothing is left to measure: name a suite, a case file, a model or a script, or write an asv class."
            )
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    return replace(usual, variants=others)


def _variant(name: str, given: object, section: dict[str, Any]) -> Settings:
    if not _VARIANT_NAME.fullmatch(name):
        raise BadInput(f'the variant "{name}" needs a name of at most 40 lower-case letters, digits, - and _.')
    changes = _object(given, f"variants.{name}")
    for key in changes:
        if key not in _OF_A_VARIANT:
            hint = suggestion(key, _OF_A_VARIANT) or f" A variant may set: {', '.join(_OF_A_VARIANT)}."
            raise BadInput(f'no setting "opperf.variants.{name}.{key}".{hint}')
    try:
        env = section.get("env", {}) | _object(changes.get("env", {}), "env")
        return _settings(section | changes | {"env": env})
    except BadInput as error:
        raise BadInput(f'in the variant "{name}": {error}') from None


def _settings(section: dict[str, Any]) -> Settings:
    storage.check_keys(section, Settings, "opperf.")
    try:
        return _checked(msgspec.convert(_as_typed(section) | {"variants": {}}, Settings))
    except msgspec.ValidationError as error:
        raise BadInput(f"{error}.") from None


def _as_typed(section: dict[str, Any]) -> dict[str, Any]:
    """Takes the other ways in which people write a value, or names the right one."""
    values = dict(section)
    if isinstance(suite := section.get("suite"), str):
        values["suite"] = suite.lower()
        if values["suite"] not in list(Suite):
            raise BadInput(f'no suite "{suite}": use {", ".join(Suite)} or null.{suggestion(suite, Suite)}')
    if isinstance(threshold := section.get("threshold"), int | float):
        parse_threshold(str(threshold))
    elif isinstance(threshold, str):
        values.setdefault("pairs", pairs_for(parse_threshold(threshold)))
    if isinstance(fail_on := section.get("fail_on"), str):
        values["fail_on"] = [fail_on]
    if isinstance(python := section.get("python"), int | float):
        raise BadInput(f'write "python" as text, like "3.12": as a number, {python} may have lost a digit.')
    if isinstance(packages := section.get("packages"), str):
        values["packages"] = [packages]
    if str(section.get("threads")).lower() == "all":
        values["threads"] = parse_threads("all")
    env = _object(section.get("env", {}), "env")
    return values | {"env": {name: str(int(value)) if isinstance(value, int) else value for name, value in env.items()}}


def _object(value: object, name: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise BadInput(f'"{name}" must be an object.')
    return value


def _check_asv_values(data: dict[str, Any]) -> None:
    if key := min(data.keys() - {*ASV_KEYS, "opperf"}, default=None):
        is_ours = any(key == one.name for one in dataclasses.fields(Settings))
        hint = ' It belongs under "opperf".' if is_ours else suggestion(key, [*ASV_KEYS, "opperf"])
        raise BadInput(f'no setting "{key}".{hint}')
    for key in ("repo", "results_dir", "html_dir", "benchmark_dir", "show_commit_url"):
        if not isinstance(data.get(key, None if key == "repo" else ""), str):
            raise BadInput(f'"{key}" must be given as text.')
    branches = data.get("branches")
    if not (isinstance(branches, list) and branches and all(isinstance(name, str) for name in branches)):
        raise BadInput('"branches" must list a branch, as in ["main"].')
    warn_of_asv_commands(data)


def _check_triage(entry: Triage) -> None:
    if not matching(entry.metric, Metric):
        raise BadInput(f'triage: no metric "{entry.metric}".{suggestion(entry.metric, Metric)}')
    if not (entry.owner or entry.link or entry.text):
        raise BadInput(f'triage "{entry.case}": give an owner, a link or a text.')
    if entry.link and not entry.link.lower().startswith(("https://", "http://")):
        raise BadInput(f'triage "{entry.case}": its link must start with https:// or http://.')


def _checked(settings: Settings) -> Settings:
    settings.track_rules  # noqa: B018 (it raises on a bad threshold or number of pairs)
    least = {
        "threads": 1,
        "memory_floor": 0,
        "baseline_steps": 0,
        "rechecks": 0,
        "explain_seconds": 0,
        "sweep_seconds": 0,
    }
    for key, bound in least.items():
        if getattr(settings, key) < bound:
            raise BadInput(f'"{key}" must be at least {bound}.')
    if not (settings.dtypes and settings.devices):
        raise BadInput("nothing is left to measure: name a dtype and a device.")
    settings.build.check()
    variables.check(settings.env)
    for entry in settings.accept:
        if not matching(entry.metric, Metric):
            raise BadInput(f'accept: no metric "{entry.metric}".{suggestion(entry.metric, Metric)}')
        if not entry.reason.strip() or not (isinstance(entry.up_to, str) or entry.up_to > 1):
            raise BadInput(f'accept "{entry.case}": give a reason, and as up_to a ratio above 1, "broken" or "output".')
    gate.check_words(settings.fail_on)
    for triage in settings.triage:
        _check_triage(triage)
    dtypes, devices = map(parse_dtype, settings.dtypes), map(parse_device, settings.devices)
    return replace(settings, dtypes=tuple(dict.fromkeys(dtypes)), devices=tuple(dict.fromkeys(devices)))
