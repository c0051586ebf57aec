"""A way to run a case that pairs have confirmed, as plain data. `opperf_lib.tuning` finds it."""

from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Way:
    build: str
    settings: tuple[str, ...] = ()  # in words
    env: dict[str, str] = field(default_factory=dict, hash=False)  # the variables that those set
    options: tuple[str, ...] = ()  # the words that give this side to `compare`


@dataclass(frozen=True, kw_only=True)
class Advice(Way):
    ratio: float = 1.0  # of the time, over that of the first build as given
    interval_95: tuple[float, float] = (1.0, 1.0)
    costs: tuple[str, ...] = ()  # sentences: what it makes worse, and what could not be checked
