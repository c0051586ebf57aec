"""Every option that several commands share, declared once: as a keyword of the API, with its command line's help."""

import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypedDict

from opperf_lib.catalog.case import Static, Suite
from opperf_lib.errors import BadInput, suggestion
from opperf_lib.runner.plan import Progress

File = str | os.PathLike[str]
Words = str | Iterable[str]  # an option that may be repeated takes one value, or several
Env = Mapping[str, str | int] | Words  # or as on the command line, NAME=VALUE

_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_LONGEST = 30 * 86400


@dataclass(frozen=True)
class Option:
    """Annotates a keyword, which the command line then offers with `-` for `_`. Without a metavar it is a flag."""

    help: str
    metavar: str | None = None
    repeats: bool = False
    parse: Callable[[str], object] = str
    choices: Sequence[str] = ()
    has_opposite: bool = False  # a flag with a --no- form, and None where neither is given


def flag_of(keyword: str) -> str:
    return f"--{keyword.removesuffix('_').replace('_', '-')}"


def words(given: File | Iterable[File] | None) -> tuple[str, ...]:
    several = [given] if isinstance(given, str | os.PathLike) else given or ()
    return tuple(os.fspath(one) for one in several)


def duration(text: str | float) -> float:
    """Seconds, from 90, 90s, 20m or 5h."""
    word = str(text).strip().lower()
    unit = next((unit for unit in _SECONDS_IN if word.endswith(unit)), "")
    try:
        seconds = float(word.removesuffix(unit)) * _SECONDS_IN.get(unit, 1)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= _LONGEST:
        raise BadInput(f'no duration "{text}": write it as 50ms, 90s, 20m or 5h.')
    return seconds


def check_keywords(given: Mapping[str, Any], kind: Any) -> None:
    """`kind` is the class below whose keywords may be given."""
    if key := min(given.keys() - kind.__optional_keys__, default=None):
        raise TypeError(f'no keyword "{key}".{suggestion(key, kind.__optional_keys__)}')


class OfAnyCall(TypedDict, total=False):
    workspace: File | None  # by default the one around the current folder, if there is one
    output: File | Iterable[File]
    progress: Progress | bool  # True shows it on stderr, with the notices


class OfRepository(TypedDict, total=False):
    repo: Annotated[File | None, Option("The git repository of MXNet, or of an application.", "URL_OR_PATH")]
    mxnet: Annotated[File | None, Option("What an application runs on; default: the build that it requires.", "BUILD")]


class OfEnvironment(TypedDict, total=False):
    python: Annotated[File | None, Option("Default: 3.11, or the earliest that a build supports.", "VERSION|PATH")]
    with_: Annotated[
        File | Iterable[File],
        Option("Add a package, or those of a requirements file.", "REQUIREMENT|FILE", repeats=True),
    ]


class OfModels(TypedDict, total=False):
    model: Annotated[
        File | Iterable[File] | None,
        Option("An exported NET-symbol.json, whole and by layer.", "FILE", repeats=True, parse=Path),
    ]
    shape: Annotated[
        Mapping[str, Sequence[int] | str] | Words, Option("An input of the model.", "NAME=1,3,224,224", repeats=True)
    ]
    input: Annotated[
        Mapping[str, File] | Words, Option("Real values for an input, in .npy or .npz.", "NAME=FILE", repeats=True)
    ]
    weights: Annotated[File | None, Option("The model's weights; default: those beside it.", "FILE", parse=Path)]
    import_: Annotated[
        File | Iterable[File], Option("A module that registers the model's Custom operators.", "FILE", repeats=True)
    ]
    fuse: Annotated[bool, Option("Fuse the model with each build's oneDNN backend.")]
    static: Annotated[str | None, Option("What of a model is static; default shape, with alloc.", choices=list(Static))]
    script: Annotated[
        File | Iterable[File], Option("A Python script, run whole; its arguments follow --.", "FILE", repeats=True)
    ]
    arguments: Annotated[Words, Option("One of the script's arguments, in place of --.", "WORD", repeats=True)]


class OfCases(OfModels, total=False):
    suite: Annotated[str | None, Option("Default: that of asv.conf.json, or core.", choices=list(Suite))]
    category: Annotated[Words, Option("Only this category.", "GLOB", repeats=True)]
    op: Annotated[Words, Option("Only this operator, or with a slash this case.", "GLOB", repeats=True)]
    cases: Annotated[File | Iterable[File], Option("Your own cases, in TOML.", "FILE", repeats=True, parse=Path)]
    call: Annotated[Words, Option("One such case, on one line, as a sweep prints it.", "TOML", repeats=True)]
    bench: Annotated[Words, Option("The workspace's own asv benchmarks.", "REGEX", repeats=True)]
    shard: Annotated[str | None, Option("Only the I-th of N equal parts.", "I/N")]
    variant: Annotated[str | None, Option("The cases and conditions of this variant of asv.conf.json.", "NAME")]


class OfMetrics(TypedDict, total=False):
    metric: Annotated[Words, Option("Only this metric, as in time_forward or 'peakmem*'.", "GLOB", repeats=True)]
    also_metric: Annotated[Words, Option("The usual metrics and this one, as in leak or p99.", "GLOB", repeats=True)]
    long_run: Annotated[
        bool | None, Option("Long runs of every case, unless asv.conf.json forbids; or of none.", has_opposite=True)
    ]


class OfConditions(TypedDict, total=False):
    device: Annotated[str | None, Option("cpu (default), gpu or gpu:1.", "DEVICE")]
    dtype: Annotated[
        str | None, Option("float32 (default), float16, bfloat16, float64, int8, uint8, int32 or int64.", "DTYPE")
    ]
    threads: Annotated[int | str | None, Option("CPU threads, or all; default 1.", "N")]
    processes: Annotated[int | str | None, Option("How many make the calls at once, or all; default 1.", "N")]
    env: Annotated[Env, Option("Set a variable, or with no value remove it.", "NAME=VALUE", repeats=True)]
    stock_malloc: Annotated[bool, Option("Leave glibc's malloc settings alone, at the price of more noise.")]
    timeout: Annotated[float | str, Option("When a case counts as hung; default 60s.", "DURATION", parse=duration)]


Jobs = Annotated[
    int | None, Option("How many pairs run at a time; default: what the cores, caches and memory bear.", "N", parse=int)
]


class OfRules(TypedDict, total=False):
    threshold: Annotated[str | None, Option("The smallest change that matters; default 5%.", "PERCENT")]
    pairs: Annotated[int | None, Option("The most pairs of processes for one case; default 20.", "N", parse=int)]
    jobs: Jobs


class OfOneSide(TypedDict, total=False):
    """The command line takes each one's form from the option without the prefix."""

    base_device: str | None
    head_device: str | None
    base_dtype: str | None
    head_dtype: str | None
    base_threads: int | str | None
    head_threads: int | str | None
    base_processes: int | str | None
    head_processes: int | str | None
    base_env: Env
    head_env: Env
    base_model: Annotated[File | None, Option("The model of BASE alone.", "FILE", parse=Path)]
    head_model: Annotated[File | None, Option("The model of HEAD alone.", "FILE", parse=Path)]
    base_weights: File | None
    head_weights: File | None
    base_fuse: bool
    head_fuse: bool
    base_static: str | None
    head_static: str | None
    least_agreement: Annotated[
        str | float | None, Option("Exit 1 if the sides' answers agree less, by cosine or by top-1.", "0.99")
    ]
    base_python: File | None
    head_python: File | None
    base_with: File | Iterable[File]
    head_with: File | Iterable[File]


class Choice(OfCases, OfMetrics, OfRepository, OfEnvironment, OfAnyCall):
    pass


class Measuring(Choice, OfConditions):
    pass


class Judging(Measuring, OfRules):
    pass


class Comparing(Judging, OfOneSide):
    pass


Cluster = Annotated[str | None, Option("Spread the cases over this Dask scheduler's workers.", "ADDRESS")]
