"""Words where one build's time and memory go."""

from collections.abc import Iterator

from opperf_lib.explain.one_build import Account, Profiled, Shares
from opperf_lib.explain.parts import OUTSIDE_ONEDNN
from opperf_lib.records import Status
from opperf_lib.report import of_build, phrases
from opperf_lib.report.document import Document, Section, Table
from opperf_lib.report.of_explanation import FUNCTIONS, PYTHON_FUNCTIONS

_MOST_ROWS, _MOST_NAMED = 10, 3
_LEAST_SHOWN = 0.01


def describe(report: Profiled) -> Document:
    first, *rest = (one for account in report.explanations for one in chapter(report, account))
    return Document(first, [*rest, *all_readings(report)], closing(report))


def chapter(report: Profiled, account: Account) -> Iterator[Section]:
    total = phrases.amount(account.total, account.metric)
    main = account.operators or account.allocations
    largest = [part for part in main.parts[:_MOST_NAMED] if part.share >= _LEAST_SHOWN] if main else []
    lines = [f"The largest parts: {', '.join(f'{part.name} {part.share:.0%}' for part in largest)}."] if largest else []
    yield Section(f"{account.case}, {account.metric.words}, on {report.build.name}: {total}", lines=lines)
    for title, column, shares in (
        ("Which operators", "operator", account.operators),
        ("Which layers", "layer", account.layers),
        ("Which kernels", "oneDNN primitive", account.kernels),
        ("Which allocations", "allocated by", account.allocations),
        (FUNCTIONS, "function", account.functions),
        (PYTHON_FUNCTIONS, "function", account.python_functions),
    ):
        if shares and (table := _table(account, column, shares)):
            yield Section(title, lines=shares.notes, table=table)


def all_readings(report: Profiled) -> list[Section]:
    """They are listed where the explanations do not cover them all."""
    is_covered = len({one.case for one in report.results}) == 1 and all(
        one.status is Status.OK for one in report.results
    )
    run = of_build.describe_run(report)
    return [] if is_covered else [run.lead, *run.sections]


def closing(report: Profiled) -> Section:
    missing = dict.fromkeys(line for account in report.explanations for line in account.missing)
    build = f"Build: {phrases.build(report.build)}."
    return Section(lines=[*missing, *report.notes, build, *phrases.setting(report, report.conditions)])


def _table(account: Account, column: str, shares: Shares) -> Table | None:
    shown = [part for part in shares.parts if part.share >= _LEAST_SHOWN]
    if all(part.name == OUTSIDE_ONEDNN for part in shown):
        return None
    width = 4 if any(part.detail for part in shown) else 3
    rows = [
        (one.name, phrases.amount(one.amount, account.metric), f"{one.share:.0%}", one.detail)[:width] for one in shown
    ]
    return Table((column, "amount", "share", "detail")[:width], rows[:_MOST_ROWS], (1, 2), rows[_MOST_ROWS:])
