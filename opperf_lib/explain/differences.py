"""What else differs between two sides: how they were built, what they run under, and their sources."""

from collections.abc import Iterator

from opperf_lib.affected.choosing import Affected, affected_between
from opperf_lib.builds.build import Build
from opperf_lib.builds.locate import Locator
from opperf_lib.catalog.case import Case
from opperf_lib.compare.comparison import Comparison
from opperf_lib.compare.explanation import Difference
from opperf_lib.explain.both import Both
from opperf_lib.protocol.probes import KernelTrace
from opperf_lib.wording import some

NONE, NOT_FOUND, ABSENT = "-", "none found", "not installed"
PRIMITIVES = "oneDNN primitives of one side only"


def of_settings(comparison: Comparison) -> Iterator[Difference]:
    base, head = comparison.sides
    names = ("device", "dtype", "threads", "processes")
    values = {name: (str(getattr(base, name)), str(getattr(head, name))) for name in names}
    values["model"] = comparison.base.model or NONE, comparison.head.model or NONE
    before, after = dict(base.variables), dict(head.variables)
    values |= {name: (before.get(name, "unset"), after.get(name, "unset")) for name in sorted(before | after)}
    return (Difference(name, *pair) for name, pair in values.items() if pair[0] != pair[1])


def of_packages(comparison: Comparison) -> Iterator[Difference]:
    for name, (before, after) in comparison.other_packages.items():
        yield Difference(name, before or ABSENT, after or ABSENT)


def of_features(comparison: Comparison) -> Iterator[Difference]:
    before, after = comparison.base.features, comparison.head.features
    if before is not None and after is not None:
        yield from _of_sets("features of one side only", set(before), set(after))


def of_libraries(traces: Both[KernelTrace]) -> Iterator[Difference]:
    for name, before in traces.base.libraries.items():
        if before != (after := traces.head.libraries[name]):
            yield Difference(name, before or NOT_FOUND, after or NOT_FOUND)


def of_primitives(traces: Both[KernelTrace]) -> Iterator[Difference]:
    """The primitives that only one side runs. They explain a change in memory, where times say nothing."""
    before, after = (
        {one.name for call in side.calls for one in call.events if not one.name.endswith("set-up")} for side in traces
    )
    return _of_sets(PRIMITIVES, before, after)


def of_sources(locator: Locator | None, builds: Both[Build], case: Case) -> Affected | None:
    repository, (base, head) = locator and locator.sources, (build.commit for build in builds)
    if not (locator and repository and base and head and repository.find(base) and repository.find(head)):
        return None
    return affected_between(
        repository, base, head, [case], recipe=locator.recipe, is_of_mxnet=locator.revisions.is_of_mxnet
    )


def _of_sets(what: str, before: set[str], after: set[str]) -> Iterator[Difference]:
    if before != after:
        yield Difference(what, some(sorted(before - after), 8) or NONE, some(sorted(after - before), 8) or NONE)
