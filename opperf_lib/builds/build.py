"""One importable MXNet, and the command and environment of a process that measures it."""

import importlib.util
import os
import platform
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path

import opperf_lib
from opperf_lib.builds import cache
from opperf_lib.builds.packages.needs import Needs, is_mxnet
from opperf_lib.records import Conditions, Cores
from opperf_lib.system.variables import CHECKOUT, SET_BY_THREADS, is_setting

# glibc hands memory back to the kernel and faults it in again, by rules that shift with the
# smallest change of layout. That made backward passes differ twofold between equal builds.
MALLOC_TUNABLES = ":".join(
    f"glibc.malloc.{setting}"
    for setting in ("mmap_max=0", "trim_threshold=16000000000", "arena_max=1", "tcache_count=0", "mxfast=0")
)


# They run users' benchmarks, and are lent to every Python. Without pympler asv finds no `mem_` benchmark.
TOOLS = ("asv_runner", "pympler")


def is_a_package_of_the_side(name: str) -> bool:
    """MXNet is the build itself, and opperf's own tools are the same for every side."""
    return not (is_mxnet(name) or name.replace("-", "_") in (*TOOLS, "mxnet_opperf"))


@dataclass(frozen=True)
class Application:
    """One revision of a repository that uses MXNet."""

    tree: Path  # its files
    paths: tuple[Path, ...]  # where its modules are
    needs: Needs


@dataclass(frozen=True)
class Build:
    name: str  # as the user would type it
    python: Path
    package: Path | None  # the `mxnet` folder; None where `python` finds its own
    commit: str | None = None
    _: KW_ONLY
    needs: Needs = field(default_factory=Needs)  # those that MXNet declares. `Locator` meets them
    application: Application | None = None
    site: Path | None = None  # a folder that holds `package` among the packages that it needs
    added: tuple[str, ...] = ()  # the user's Python and packages, in words
    about_numpy: str | None = None  # why it has another than the usual one

    @property
    def content(self) -> "Build":
        """Two revisions with the same content run the same code."""
        return replace(self, name="", commit=None)

    def command(self, *target: str) -> list[str]:
        """Runs a module or a script, with its arguments, in this build."""
        return [str(self.python), "-P", "-m", "opperf_lib.measure.launch", str(os.getpid()), *target]

    def search_environment(self) -> dict[str, str]:
        """This process's variables, changed only so that the build and opperf_lib are found."""
        variables = dict(os.environ)
        paths = [self._view(), *(self.application.paths if self.application else ()), self.site]
        inherited = "" if self.package else variables.get("PYTHONPATH")
        if self.application:
            variables[CHECKOUT] = str(self.application.tree)
        if self.package:
            variables["OPPERF_PACKAGE"] = str(self.package)
            variables.pop("PYTHONHOME", None)
            variables.pop("MXNET_LIBRARY_PATH", None)
        return variables | {"PYTHONPATH": os.pathsep.join(str(path) for path in (*paths, inherited) if path)}

    def environment(self, conditions: Conditions, lanes: Sequence[Cores] = ()) -> dict[str, str]:
        """The process runs on the cores of the first lane, and may move to another while those are slow.

        Settings come from `conditions` alone, so that those of a cluster's worker do not reach it.
        """
        inherited = {name: value for name, value in self.search_environment().items() if not is_setting(name)}
        ours = dict.fromkeys(SET_BY_THREADS, str(conditions.threads)) | {
            "OPPERF_CORES": ",".join(" ".join(map(str, cores[: conditions.cores])) for cores in lanes),
            "OPPERF_PACE_FILE": str(cache.root() / "pace" / cache.digest(self.python, platform.node())),
            # Otherwise MXNet decides when to use threads by timing its kernels at each import.
            "MXNET_USE_OPERATOR_TUNING": "0",
        }
        chosen = dict(conditions.variables)
        if conditions.tune_malloc:  # of two values for one tunable, the later wins
            chosen["GLIBC_TUNABLES"] = ":".join(filter(None, [MALLOC_TUNABLES, chosen.get("GLIBC_TUNABLES")]))
        return inherited | ours | chosen

    def _view(self) -> Path:
        """A folder of links, so that the process sees these packages and not their neighbours."""
        targets = {"opperf_lib": Path(opperf_lib.__file__).parent, "mxnet": None if self.site else self.package}
        targets |= {name: Path(spec.origin or "").parent for name in TOOLS if (spec := importlib.util.find_spec(name))}

        def link(folder: Path) -> None:
            for name, target in targets.items():
                if target:
                    (folder / name).symlink_to(target)

        return cache.entry("views", cache.digest(targets), link)
