"""How figures, findings and commands are worded, in every kind of report."""

import shlex
from collections.abc import Iterator
from dataclasses import replace

from opperf_lib import catalog, wording
from opperf_lib.compare.comparison import Comparison, Result
from opperf_lib.compare.findings import Cost, Finding, gain
from opperf_lib.compare.verdicts import Rules, Verdict
from opperf_lib.meters.meter import Scale
from opperf_lib.records import BuildInfo, Conditions, Metric
from opperf_lib.report import casetext
from opperf_lib.runner.plan import ReportHeader
from opperf_lib.system import variables
from opperf_lib.wording import counted, some

METRIC_NAMES = {metric: metric.words for metric in Metric}
_OF_A_SIDE = ("device", "dtype", "threads", "processes")


def amount(value: float | None, metric: Metric) -> str:
    return "-" if value is None else metric.meter.amount(value)


def ratio(value: float | None) -> str:
    return "-" if value is None else wording.ratio(value)


def interval(ends: tuple[float, float] | None) -> str:
    if ends is None:
        return "-"
    return "exact" if ends[0] == ends[1] else f"{ratio(ends[0])[:-1]} to {ratio(ends[1])[:-1]}"


def values(result: Result) -> tuple[str, str]:
    base, head = ("-" if value is None else result.meter.amount(value) for value in (result.base, result.head))
    return base, head


def size(result: Result) -> tuple[str, str]:
    """The ratio and its interval or, where there is no ratio, the difference and its interval."""
    if result.difference_95 is None:
        return ratio(result.ratio), interval(result.size_interval)
    change, low, high = (
        ("+" if value >= 0 else "") + result.meter.amount(value) for value in (gain(result), *result.difference_95)
    )
    return change, "exact" if low == high else f"{low} to {high}"


def build(info: BuildInfo) -> str:
    details = [f"MXNet {info.version}"] if info.version not in ("", info.name) else []
    details += [f"commit {info.commit[:8]}"] if info.commit and not info.commit.startswith(info.name) else []
    details += [f"with {some(info.added)}"] if info.added else []
    return f"{info.name} ({', '.join(details)})" if details else info.name


def side_names(comparison: Comparison) -> tuple[str, str]:
    """Each build's name, with the settings that set its side apart."""
    base, head = comparison.sides
    before, after = _packages_apart(comparison)
    return _side_name(comparison.base, base, head, before), _side_name(comparison.head, head, base, after)


def _packages_apart(comparison: Comparison) -> tuple[list[str], list[str]]:
    """Where the versions agree, as those of two wheels of one package may, the user's own words tell them apart."""
    if differing := comparison.other_packages:
        return (
            [f"{name} {version}" for name, (version, _) in differing.items() if version],
            [f"{name} {version}" for name, (_, version) in differing.items() if version],
        )
    before, after = comparison.base.added, comparison.head.added
    return [word for word in before if word not in after], [word for word in after if word not in before]


def _side_name(info: BuildInfo, own: Conditions, other: Conditions, packages: list[str]) -> str:
    words = {"device": own.device, "dtype": own.dtype, "threads": counted(own.threads, "thread")}
    words["processes"] = counted(own.processes, "process")
    apart = [words[name] for name in _OF_A_SIDE if getattr(own, name) != getattr(other, name)]
    apart += [f"{name}={value}" for name, value in own.variables if (name, value) not in other.variables]
    apart = [info.model, *apart] if info.model else apart
    name = "the working tree" if info.commit and info.name in (".", "..", "./", "../") else info.name
    return f"{name} ({some([*apart, *packages], 3 if packages else 4)})" if apart or packages else name


def conditions(side: Conditions) -> str:
    words = [side.device, side.dtype, counted(side.threads, "thread"), *([] if side.tune_malloc else ["stock malloc"])]
    words += [f"{side.processes} processes at once"] if side.processes > 1 else []
    return ", ".join(filter(None, [*words, variables.listed(side.variables)]))


def setting(report: ReportHeader, *sides: Conditions) -> list[str]:
    machines = ", ".join(machine.name for machine in (report.machine, *report.other_machines))
    under, *other = dict.fromkeys(conditions(side) for side in sides or [report.conditions])
    if other:
        under = f"the base under {under}; the head under {other[0]}"
    shard = f" This is shard {report.shard.number}/{report.shard.count}." if report.shard else ""
    overruling = [
        f"{name}={value} overrules --threads {side.threads}."
        for side in sides
        for name, value in variables.overruling(side.variables, side.threads)
    ]
    lines = [f"On {machines}: {under}.", *dict.fromkeys(overruling), (left_out(report.left_out) + shard).strip()]
    return list(filter(None, lines))


def left_out(cases: int) -> str:
    """The count is given only for a part of the full suite: with none of it chosen, nobody expects it."""
    is_a_part = 0 < cases < len(catalog.suite_cases(catalog.Suite.FULL))
    return f"{counted(cases, 'case')} of the full suite left out." if is_a_part else ""


def change(result: Result) -> str:
    if not result.has_size:
        return "no longer runs" if result.verdict is Verdict.BROKEN else "now runs"
    if result.metric.meter.scale is Scale.RATIO:  # its ratio is better known than either of its values
        return result.metric.meter.change(1, result.ratio or 1)
    return result.meter.change(result.base or 0, result.head or 0)


def output_change(result: Result) -> str:
    return (result.output_change or "") + (f"; accepted: {result.output_accepted}" if result.output_accepted else "")


def title(finding: Finding) -> str:
    if finding.operator is None:
        direction = "more" if finding.verdict is Verdict.WORSE else "less"
        if finding.cost is Cost.GENERATED_CODE:
            size = amount(max(abs(one.generated_code or 0) for one in finding.results), finding.results[0].metric)
            return f"oneDNN's generated code takes up to {size} {direction}, once in a process"
        return f"Every call costs about {amount(abs(finding.typical_gain), Metric.TIME_FORWARD)} {direction}"
    worst = finding.results[0]
    if total := finding.total:
        whole = f"needs {amount(total.head, total.metric)} in all (it was {amount(total.base, total.metric)})"
        return f"{finding.subject} {whole}, and {change(worst)}"
    bound = (
        "up to " if worst.metric.meter.takes_turns and ratio(finding.results[-1].ratio) != ratio(worst.ratio) else ""
    )
    return f"{finding.subject} {bound}{change(worst)}{' per call' if finding.cost is Cost.PER_CALL else ''}"


def where_to_look(finding: Finding) -> str:
    passes = {"backward" if result.metric.is_backward else "forward" for result in finding.results}
    sentences = ["Both passes." if len(passes) > 1 else f"The {passes.pop()} pass."]
    if all(result.meter.where_it_arises for result in finding.results) and finding.results[0].has_size:
        sentences = [finding.results[0].meter.where_it_arises]
    elif not finding.results[0].has_passes:
        sentences = []
    if told := next((result for result in finding.results if result.how), None):
        which = "The typical call hides a cost" if told.verdict is Verdict.WORSE else "The base had a hidden cost"
        sentences.append(f"{which}: {told.how}.")
    if sibling := finding.after_convolution:
        sentences.append(
            f"For {finding.results[0].case} this holds only for plain inputs: "
            f"after a Convolution, as in a network, the ratio is {ratio(sibling.ratio)}."
        )
    if finding.cost is Cost.DISPATCH:
        operators = counted(len({result.operator for result in finding.results}), "operator")
        sentences.append(
            f"{operators} moved by the same few microseconds: "
            "look at dispatch (the Python front end, the C API, the engine), not at kernels."
        )
    elif finding.cost is Cost.GENERATED_CODE:
        sentences = ["Each case shows it, since each has a process of its own. In yours, calls share their kernels."]
    elif finding.cost is Cost.PER_CALL:
        sentences.append("The difference is per call, whatever the size: look at set-up, not at the kernel's loop.")
    elif finding.cost is Cost.WITH_DATA:
        sentences.append("The difference grows with the data: look at the kernel.")
    if finding.unchanged:
        variants = some(label.partition("/")[2] for label in finding.unchanged)
        sentences.append(f"Unchanged in {finding.results[0].words}: {variants}.")
    if not finding.results[0].has_size:
        side = "Now" if finding.verdict is Verdict.BROKEN else "Before"
        sentences.append(f"{side}: {finding.results[0].intermittent or finding.results[0].reason}")
    return " ".join(sentences)


def command(verb: str, comparison: Comparison, result: Result, ends: tuple[str, str] | None = None) -> str:
    """A shell command that measures this result again, between the same builds or these `ends`."""
    words = ["opperf", verb, *(ends or (comparison.base.name, comparison.head.name))]
    words += ["--op", result.case, "--metric", result.metric, *comparison.options]
    words += ["--call", casetext.on_one_line(drawn)] if (drawn := comparison.drawn(result.case)) else []
    built_in = catalog.CASES.get(result.case)
    implied = [
        *([("--suite", "large")] if built_in and built_in.suite is catalog.Suite.LARGE else []),
        *([("--threshold", f"{comparison.threshold * 100:g}%")] if comparison.threshold != Rules.threshold else []),
        *side_options(*comparison.sides),
    ]
    for flag, *value in implied:
        is_given = flag in comparison.options and not flag.endswith("env")
        words += [] if is_given else [flag, *value]
    return shlex.join(words)


def side_options(base: Conditions, head: Conditions) -> Iterator[tuple[str, ...]]:
    """Each option, with its value, that leads from opperf's own defaults to these sides."""
    for name in _OF_A_SIDE:
        ours, theirs = getattr(base, name), getattr(head, name)
        if ours != theirs:
            yield f"--base-{name}", str(ours)
            yield f"--head-{name}", str(theirs)
        elif ours != getattr(Conditions, name):
            yield f"--{name}", str(ours)
    if not base.tune_malloc:
        yield ("--stock-malloc",)
    before, after = dict(base.variables), dict(head.variables)
    for name in sorted(before | after):
        if before.get(name) == after.get(name):
            yield "--env", f"{name}={before[name]}"
        else:  # an empty value removes one that is inherited
            yield "--base-env", f"{name}={before.get(name, '')}"
            yield "--head-env", f"{name}={after.get(name, '')}"


def condition_options(conditions: Conditions) -> list[str]:
    known = replace(conditions, env=conditions.env or ())
    return [word for option in side_options(known, known) for word in option]
