"""Where and how a command was asked to measure: its options, filled in from the workspace if there is one."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from opperf_lib.api import environments
from opperf_lib.api.keywords import Comparing, File, check_keywords, duration, words
from opperf_lib.builds.locate import Locator
from opperf_lib.builds.packages.additions import Additions
from opperf_lib.compare.verdicts import Rules, pairs_for, parse_threshold
from opperf_lib.records import Conditions, parse_device, parse_dtype
from opperf_lib.runner.lanes import parse_threads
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
    processes: int | str | None = None

    @classmethod
    def given_as(cls, given: Mapping[str, Any], prefix: str = "") -> "Changes":
        env = given.get(f"{prefix}env") or {}
        env = (
            {name: str(value) for name, value in env.items()}
            if isinstance(env, Mapping)
            else variables.parse(words(env))
        )
        device, dtype, threads = (given.get(f"{prefix}{name}") for name in ("device", "dtype", "threads"))
        return cls(device, dtype, threads, env, given.get(f"{prefix}processes"))

    def to(self, usual: Conditions) -> Conditions:
        variables.check(self.env)
        return replace(
            usual.with_variables(self.env),
            device=parse_device(self.device or usual.device),
            dtype=parse_dtype(self.dtype or usual.dtype),
            threads=usual.threads if self.threads is None else parse_threads(self.threads),
            processes=usual.processes if self.processes is None else parse_threads(self.processes, "processes"),
        )


class Circumstances:
    def __init__(self, given: Mapping[str, Any], kind: object) -> None:
        """`kind` is the class of `keywords` whose keywords may be given."""
        check_keywords(given, kind)
        self.given = cast(Comparing, {key: _settled(value) for key, value in given.items()})

    @property
    def folder(self) -> Path | None:
        """Where to look for the workspace, in place of the current folder."""
        return Path(folder) if (folder := self.given.get("workspace")) else None

    @property
    def timeout(self) -> float:
        return duration(DEFAULT_TIMEOUT if (typed := self.given.get("timeout")) is None else typed)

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
        return environments.locator_for(self.given, self.workspace)

    @cached_property
    def additions_of_sides(self) -> tuple[Additions, Additions]:
        base, head = (environments.of_side(self.given, self.locator, prefix) for prefix in ("base_", "head_"))
        return base, head

    def notice_working_tree(self, *builds: File | None) -> None:
        """`compare main .` at the top of a checkout needs no --repo. Call this before anything else is read."""
        self.given = cast(Comparing, {**self.given, **environments.implied_by(builds, self.given)})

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
    def rules(self) -> Rules:
        usual, typed, most = self.settings.rules, self.given.get("threshold"), self.given.get("pairs")
        threshold = usual.threshold if typed is None else parse_threshold(str(typed))
        pairs = max(usual.most_pairs, pairs_for(threshold)) if threshold < usual.threshold else usual.most_pairs
        jobs = usual.jobs if self.given.get("jobs") is None else self.given["jobs"]
        return replace(usual, threshold=threshold, most_pairs=pairs if most is None else most, jobs=jobs)

    def _notes_on_variables(self) -> tuple[str, ...]:
        threads = str(self.conditions.threads)
        ignored = [name for name in variables.SET_BY_THREADS if os.environ.get(name, threads) != threads]
        return tuple(
            f"The inherited {name}={os.environ[name]} does not apply, because --threads sets it." for name in ignored
        )


def _settled(value: object) -> object:
    """A repeated option may be given as an iterator, which can be read only once."""
    return tuple(value) if isinstance(value, Iterator) else value
