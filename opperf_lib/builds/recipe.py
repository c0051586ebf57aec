"""How MXNet is configured and compiled, and what makes one compile differ from another."""

import functools
import logging
import os
import platform
import re
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from opperf_lib.builds import cache
from opperf_lib.errors import BadInput, CannotMeasure
from opperf_lib.system import host

log = logging.getLogger(__name__)

# Whatever MXNet would otherwise decide by looking at the host is set here.
_DEFAULTS = {
    "CMAKE_BUILD_TYPE": "Release",  # RelWithDebInfo adds -Werror
    "BLAS": "open",
    "USE_BLAS": "open",
    "USE_ONEDNN": "ON",
    **dict.fromkeys(
        ("USE_CUDA", "USE_OPENCV", "USE_MKL_IF_AVAILABLE", "USE_JEMALLOC", "USE_GPERFTOOLS", "BUILD_CPP_EXAMPLES"),
        "OFF",
    ),
}
_SYNONYMS = {"USE_ONEDNN": "USE_MKLDNN", "USE_MKLDNN": "USE_ONEDNN", "BLAS": "USE_BLAS", "USE_BLAS": "BLAS"}
_POLICY = "CMAKE_POLICY_VERSION_MINIMUM"
_PLUMBING = {
    _POLICY: "3.5",  # CMake 4 refuses older projects without it
    # The library leaves the build folder, so it must find its companions beside itself.
    "CMAKE_BUILD_WITH_INSTALL_RPATH": "ON",
    "CMAKE_INSTALL_RPATH": "$ORIGIN",
    "CMAKE_INSTALL_RPATH_USE_LINK_PATH": "ON",
}
_FLAG_VARIABLES = ("CFLAGS", "CXXFLAGS", "CUDAFLAGS", "LDFLAGS")
# Not OPENMP, which 1.5 reports as off though it uses it.
_FEATURES = ("ONEDNN", "CUDA", "CUDNN", "NCCL", "OPENCV", "LAPACK", "INT64_TENSOR_SIZE")
_ONEDNN_TIED_TO_MKL = re.compile(rb"option\(\s*USE_MKLDNN\s+\"[^\"]*\"[^)]*USE_MKL_IF_AVAILABLE")
_USUAL_LIBRARIES = ("lib/libmxnet.so", "build/libmxnet.so")
_JOBS_OPTION = re.compile(r" (-j|--jobs|--parallel)[= ]?\d*(?= |$)")
# oneDNN and intgemm treat warnings as errors, which each new GCC has more of. Until mid-2021 oneDNN also
# counted on headers that GCC 11 and later no longer bring in by the way.
_FLAGS_FOR_ONEDNN = "-w --include=thread --include=limits --include=cstdint"
_LARGEST_FILE_BYTES = 11e9
_USUAL_FILE_BYTES = 3e9


@dataclass(frozen=True)
class Recipe:
    cmake: Mapping[str, str | bool | int] = field(default_factory=dict)
    jobs: int | None = None
    cache_gb: float = 20
    command: tuple[str, ...] | str = ()  # replaces CMake; run at the top of a clean checkout, by a shell if it is text
    library: str | None = None  # what the command makes, from the top of the checkout

    def check(self) -> None:
        if (self.jobs is not None and self.jobs < 1) or self.cache_gb <= 0:
            raise BadInput('"jobs" and "cache_gb" must be above 0.')
        if self.library is not None and not self.command:
            raise BadInput("build.library names what build.command makes, so give that too.")
        if self.command and (self.cmake or self.jobs):
            raise BadInput("build.command replaces the CMake recipe, so put build.cmake and build.jobs into it.")
        if self.command and not self._words[-1 if isinstance(self.command, str) else 0].strip():
            raise BadInput('build.command names no program. Write it like ["make", "-j4"].')
        if self.library is not None and (Path(self.library).is_absolute() or ".." in Path(self.library).parts):
            raise BadInput("build.library must lie within the checkout, like lib/libmxnet.so.")

    @property
    def series_digest(self) -> str:
        """The number of jobs does not change the library, so it starts no new series."""
        if self.command:
            return cache.digest(_JOBS_OPTION.sub("", " ".join(self._words)), self.library)[:6]
        return cache.digest(self.chosen)[:6]

    @property
    def features(self) -> dict[str, bool]:
        """What the library must have or lack. Of the defaults, only those that switch something on count."""
        if self.command:
            return {}
        chosen = self.chosen.keys() | {_SYNONYMS[name] for name in self.chosen if name in _SYNONYMS}
        asked = {name: _is_on(value) for name, value in self.options.items() if name.removeprefix("USE_") in _FEATURES}
        return {name.removeprefix("USE_"): on for name, on in asked.items() if on or name in chosen}

    def mentions(self, folder: str) -> bool:
        """Whether the command or an option names this folder of the checkout."""
        text = " ".join([*self._words, *self.chosen.values()])
        return bool(re.search(rf"(?<![\w.-]){re.escape(folder)}/|(-C|cd) +{re.escape(folder)}\b", text))

    def library_places(self, tree: Path, build: Path) -> list[Path]:
        if not self.command:
            return [build / "libmxnet.so"]
        return [tree / place for place in ([self.library] if self.library else _USUAL_LIBRARIES)]

    @property
    def chosen(self) -> dict[str, str]:
        """The user's own options, which name the series."""
        switches = {True: "ON", False: "OFF"}
        return {
            name: switches[value] if isinstance(value, bool) else str(value)
            for name, value in sorted(self.cmake.items())
        }

    @property
    def options(self) -> dict[str, str]:
        """2.0 renamed some options, so each is given under both of its names."""
        options: dict[str, str] = {}
        for layer in (_DEFAULTS, self.chosen):
            options |= {_SYNONYMS[name]: value for name, value in layer.items() if name in _SYNONYMS} | layer
        return options

    def toolchain(self) -> str:
        """A digest of the options and compilers. It names a missing compiler."""
        compilers = list(filter(shutil.which, self._compilers())) if self.command else _require(self._compilers())
        versions = [subprocess.run([tool, "--version"], capture_output=True, check=False).stdout for tool in compilers]
        flags = [os.environ.get(name) for name in _FLAG_VARIABLES]
        how = (self._words, self.library) if self.command else (sorted(self.options.items()), self.chosen)
        return cache.digest(how, versions, flags, platform.machine())

    def commands(self, tree: Path, build: Path) -> list[list[str | Path]]:
        """Configured anew each time, because MXNet's CMake files glob their sources."""
        if self.command:
            _require([] if "/" in self._words[0] else [self._words[0]])
            return [[*self._words]]
        ninja = shutil.which("ninja")
        _require(["cmake", ninja or "make", *(["gfortran"] if self._needs_fortran(tree) else [])])
        languages = ("C", "CXX", "CUDA") if shutil.which("ccache") else ()
        options = _PLUMBING | {f"CMAKE_{language}_COMPILER_LAUNCHER": "ccache" for language in languages} | self.options
        options |= self._onednn_without_mkl(tree)
        generator = ["-G", "Ninja" if ninja else "Unix Makefiles"]
        jobs = self.jobs or jobs_for(host.available_memory(), len(os.sched_getaffinity(0)))
        return [
            ["cmake", "-S", tree, "-B", build, *generator, *(f"-D{name}={value}" for name, value in options.items())],
            ["cmake", "--build", build, "--target", "mxnet", "--parallel", str(jobs)],
        ]

    @property
    def _words(self) -> list[str]:
        return ["sh", "-ec", self.command] if isinstance(self.command, str) and self.command else list(self.command)

    def _needs_fortran(self, tree: Path) -> bool:
        """2.0 asks gfortran where the libraries are that a static OpenBLAS needs."""
        return self.options["BLAS"].lower() == "open" and b"Fortran" in _content(tree / "cmake" / "ChooseBlas.cmake")

    def _onednn_without_mkl(self, tree: Path) -> dict[str, str]:
        """1.4 and 1.5 offer oneDNN only while they may look for MKL. So they may, and never find it."""
        tied = _ONEDNN_TIED_TO_MKL.search(_content(tree / "CMakeLists.txt"))
        if tied and _is_on(self.options["USE_MKLDNN"]) and "USE_MKL_IF_AVAILABLE" not in self.chosen:
            wants_mkl = self.options["BLAS"].lower() == "mkl"
            return {"USE_MKL_IF_AVAILABLE": "ON", "CMAKE_DISABLE_FIND_PACKAGE_MKL": "OFF" if wants_mkl else "ON"}
        return {}

    def _compilers(self) -> list[str]:
        wanted = {"C": ("CC", "cc"), "CXX": ("CXX", "c++")}
        if _is_on(self.options["USE_CUDA"]):
            wanted["CUDA"] = ("CUDACXX", shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc")
        return [
            self.options.get(f"CMAKE_{language}_COMPILER") or (os.environ.get(variable) or usual).split()[0]
            for language, (variable, usual) in wanted.items()
        ]


def warn_of_asv_commands(asv: Mapping[str, object]) -> None:
    """asv's own ways to build and install are valid in its file, and play no part here."""
    for key in ("build_command", "install_command", "uninstall_command"):
        if asv.get(key):
            _warn_once_of(key)


@functools.cache
def _warn_once_of(key: str) -> None:
    log.warning(
        'asv\'s "%s" is ignored. To build your own way, set build.command and build.library under "opperf"', key
    )


def compile_variables(tree: Path | None = None) -> dict[str, str]:
    """`tree` is the checkout, where the CMake recipe is to build it."""
    variables = {
        "CCACHE_DIR": os.environ.get("CCACHE_DIR") or str(cache.root() / "ccache"),
        "LC_ALL": "C.UTF-8",  # a failure's cause is read from the log
        "LANGUAGE": "",
    }
    if tree:  # the nested try_compile of 1.x's OpenMP sees it only as a variable
        variables[_POLICY] = os.environ.get(_POLICY) or _PLUMBING[_POLICY]
    if tree and any((tree / "3rdparty" / name).is_dir() for name in ("onednn", "mkldnn", "intgemm")):
        variables["CXXFLAGS"] = f"{os.environ.get('CXXFLAGS', '')} {_FLAGS_FOR_ONEDNN}".strip()
    return variables


def warn_of_little_memory() -> None:
    if (memory := host.available_memory()) < _LARGEST_FILE_BYTES:
        log.warning(
            "One of MXNet's files needs %.0f GB to compile, and %.1f GB are free here. Without swap the compiler "
            "may be killed. Use a larger machine, or track wheels built elsewhere (init --wheels)",
            _LARGEST_FILE_BYTES / 1e9,
            memory / 1e9,
        )


def jobs_for(memory: int, cores: int) -> int:
    """Room for the one file that needs 11 GB to compile, and for ordinary ones beside it."""
    return max(1, min(cores, 1 + int((memory - _LARGEST_FILE_BYTES) // _USUAL_FILE_BYTES)))


def _is_on(value: str) -> bool:
    return value.upper() in ("ON", "1", "TRUE", "YES", "Y")


def _content(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() else b""


def _require(tools: list[str]) -> list[str]:
    if missing := [tool for tool in tools if not shutil.which(tool)]:
        raise CannotMeasure(f"building MXNet needs {' and '.join(missing)}, not found on PATH. Install that first.")
    return tools
