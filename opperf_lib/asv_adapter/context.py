"""What the running asv command works on. asv gives no way to pass it down, so its patches read `Context.current`."""

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from opperf_lib.archive import note_files
from opperf_lib.archive.results import Series
from opperf_lib.builds.build import Build
from opperf_lib.catalog.code import CodeCase
from opperf_lib.errors import BuildFailed
from opperf_lib.records import Cores
from opperf_lib.runner.pool import WorkerPool
from opperf_lib.workspace.workspace import Workspace


@dataclass
class AsvCommand:
    """What all the variants of one command share."""

    contexts: list["Context"] = field(default_factory=list)  # one for each variant
    discovered: list[Any] | None = None  # asv's benchmarks, once it has looked
    users_benchmarks: Sequence[CodeCase] | None = None  # once opperf has looked
    by_pattern: bool = False  # --bench chose the benchmarks
    judges: bool = False  # it is a check, so it reads all that `track` would
    published: Collection[Series] | None = None  # while asv's pages are made: the series that have a number
    after_result: Callable[[Any], None] = lambda _: None  # gets asv's results each time that a round is added


@dataclass
class Context:
    """The command under one variant."""

    workspace: Workspace
    lanes: Sequence[Cores] = ()
    keeps_notes: bool = True
    checked: set[str] = field(default_factory=set)
    axes: str = "{}"  # for the asv classes, as JSON
    selects_exactly: bool = False  # the pattern names each series, so none is held back
    command: AsvCommand = field(default_factory=AsvCommand, repr=False, compare=False)

    current: ClassVar["Context"]

    def __post_init__(self) -> None:
        self.command.contexts.append(self)

    def build(self, commit: str) -> Build:
        """A failure is noted for the site."""
        try:
            build = self.workspace.locator.build_commit(commit)
            if commit not in self.checked:
                self._check_devices(build)
        except BuildFailed as error:
            if self.workspace.revisions.is_available(commit):
                self.note(commit, build_error=str(error))
            raise
        self.checked.add(commit)
        return build

    def note(self, commit: str, **changes: Any) -> None:
        if self.keeps_notes:
            file, now = self.workspace.result_file(commit), time.time()
            notes = note_files.load_notes(file) or note_files.Notes(
                commit=commit, environment=self.workspace.environment, written_at=now
            )
            note_files.save_notes(file, replace(notes, written_at=now, **changes))

    def _check_devices(self, build: Build) -> None:
        settings = self.workspace.settings
        for device in set(settings.devices) - {"cpu"}:
            with WorkerPool(build, replace(settings.conditions[0], device=device)) as pool:
                pool.identify()
