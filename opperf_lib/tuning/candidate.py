"""A build and some settings: a side that may be the fastest."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from opperf_lib.builds.build import Build
from opperf_lib.catalog.case import Hybridizing
from opperf_lib.compare.advice import Way
from opperf_lib.records import Conditions
from opperf_lib.system.variables import SET_BY_THREADS
from opperf_lib.tuning.settings import Lever, Setting


@dataclass(frozen=True)
class Candidate:
    build: Build
    given: Conditions
    settings: tuple[Setting, ...] = ()

    def plus(self, setting: Setting) -> "Candidate":
        return replace(self, settings=(*self.settings, setting))

    def without(self, setting: Setting) -> "Candidate":
        return replace(self, settings=tuple(one for one in self.settings if one != setting))

    @property
    def conditions(self) -> Conditions:
        found = self.given
        for one in self.settings:
            found = replace(found, threads=one.threads or found.threads, processes=one.processes or found.processes)
        return found.with_variables(self._variables)

    def hybridizing(self, given: Hybridizing) -> Hybridizing:
        static = next((one.static for one in self.settings if one.static), given.static)
        return Hybridizing(given.fuse or any(one.fuse for one in self.settings), static)

    @property
    def words(self) -> str:
        return " with ".join(filter(None, [self.build.name, ", ".join(one.words for one in self.settings)]))

    @property
    def way(self) -> Way:
        threads = self.conditions.threads
        of_threads = dict.fromkeys(SET_BY_THREADS if threads != self.given.threads else (), str(threads))
        return Way(
            build=self.build.name,
            settings=tuple(one.words for one in self.settings),
            env=of_threads | self._variables,
            options=(*self._options_of_conditions(), *self.options_of_graph),
        )

    @property
    def options_of_graph(self) -> list[str]:
        static = [word for one in self.settings if one.static for word in ("--head-static", str(one.static))]
        return [*(["--head-fuse"] if any(one.fuse for one in self.settings) else []), *static]

    @property
    def _variables(self) -> dict[str, str]:
        return {name: value for one in self.settings for name, value in one.env}

    def _options_of_conditions(self) -> Iterator[str]:
        for name in ("threads", "processes"):
            if (count := getattr(self.conditions, name)) != getattr(self.given, name):
                yield from (f"--head-{name}", str(count))
        for name, value in self._variables.items():
            yield from ("--head-env", f"{name}={value}")
        if any(one.lever is Lever.MALLOC for one in self.settings):  # or `compare` would tune the base's malloc too
            yield "--stock-malloc"
