"""A workspace's problems, as plain data."""

from dataclasses import dataclass

from opperf_lib.builds.histories.base import PassedOver
from opperf_lib.compare.advice import Advice
from opperf_lib.records import FORMAT, Metric


@dataclass(frozen=True)
class Triage:
    """An entry of asv.conf.json that says who looks after some problems. It accepts none of them."""

    case: str  # as for --op, or a problem's id
    metric: str = "*"
    owner: str | None = None
    link: str | None = None
    text: str | None = None


@dataclass(frozen=True, kw_only=True)
class ListedStep:
    since: str  # the revision that brought it
    base: str  # the one that it was judged against
    ratio: float | None
    interval_95: tuple[float, float] | None
    before: float | None
    after: float | None
    is_gradual: bool  # it came little by little between the two
    size: str  # in words


@dataclass(frozen=True, kw_only=True)
class ListedProblem:
    """Revisions go by their names. Every figure is of this case and metric, `as_of` against `base`."""

    id: str
    entry: str  # the id of the first of the problems that share its step and its cause
    entry_title: str | None  # what those have in common, if there are several
    case: str
    metric: Metric
    dtype: str
    device: str
    variant: str | None
    environment: str
    machine: str
    kind: str  # worse, broken or wrong
    state: str  # open, accepted or fixed
    standing: str | None  # what the newest revision shows of it
    title: str  # the series, in words
    summary: str
    remark: str  # what the figures do not say
    base: str | None = None
    as_of: str | None = None  # the newest revision that has met `base` in pairs
    now: float | None = None
    interval_95: tuple[float, float] | None = None
    before: float | None = None
    after: float | None = None
    figure: tuple[str, str, str] | None = None  # a label, a size and its interval, in words
    steps: tuple[ListedStep, ...] = ()  # the largest first
    features: str | None = None  # how the build's features changed in that step
    cause: str | None = None
    evidence: str | None = None  # the address of the cause's page, within the site
    remedies: tuple[Advice, ...] = ()  # for the step that is explained
    unexplained: str | None = None  # why there is no cause
    command: str | None = None  # it finds the cause, or shows the fault again
    fixed_in: str | None = None
    accepted: str | None = None
    triage: Triage | None = None


@dataclass(frozen=True, kw_only=True)
class StatusReport:
    format: int = FORMAT
    kind: str = "status"
    headline: str
    tone: str  # a verdict, for colour
    newest: str | None
    unjudged: str | None  # why nobody can vouch for the newest revision
    problems: tuple[ListedProblem, ...]  # what to fix first comes first
    passed_over: tuple[PassedOver, ...] = ()
    notes: tuple[str, ...] = ()
