"""Words the list of problems: whole for `status`, and its top for `track`."""

from collections.abc import Sequence

from opperf_lib.archive.status_report import ListedProblem, StatusReport
from opperf_lib.builds.histories.base import PassedOver
from opperf_lib.compare.verdicts import Verdict
from opperf_lib.report import listing
from opperf_lib.report.document import Document, Section, Table
from opperf_lib.wording import counted, gist

_MOST_ROWS = 10
_TONES = {"open": Verdict.WORSE, "accepted": Verdict.UNSURE, "fixed": Verdict.SAME}


def describe(report: StatusReport) -> Document:
    lines = [f"{tally(report.problems)} The newest revision is {report.newest}."] if report.newest else []
    lines += [f"No verdict: {report.unjudged}"] if report.unjudged else []
    sections = [*map(_entry, listing.entries(report.problems)), *passed_over(report.passed_over)]
    return Document(Section(listing.title(report), report.tone, lines), sections, Section(lines=report.notes))


def tally(problems: Sequence[ListedProblem]) -> str:
    entries = listing.entries(problems, "open")
    told = counted(sum(map(len, entries)), "open problem")
    told += f" in {len(entries)} {'entry' if len(entries) == 1 else 'entries'}" if entries else ""
    others = {state: sum(one.state == state for one in problems) for state in ("accepted", "fixed")}
    return "; ".join([told, *(f"{count} {state}" for state, count in others.items() if count)]) + "."


def top(problems: Sequence[ListedProblem]) -> Section:
    entries = listing.entries(problems)
    rows = [(listing.name(lead), lead.summary, str(len(others) or "")) for lead, *others in entries]
    first = f"The first {_MOST_ROWS}. " if len(rows) > _MOST_ROWS else ""
    table = Table(("problem", "how it stands", "more like it"), rows[:_MOST_ROWS], (2,), rows[_MOST_ROWS:])
    return Section(tally(problems).removesuffix("."), lines=[f"{first}`opperf status` has them whole."], table=table)


def passed_over(strays: Sequence[PassedOver]) -> list[Section]:
    rows = [(one.name, gist(one.reason)) for one in strays]
    lines = [f"The first {_MOST_ROWS} of {len(rows)}:"] if len(rows) > _MOST_ROWS else []
    table = Table(("build", "why"), rows[:_MOST_ROWS], rest=rows[_MOST_ROWS:])
    return [Section("Passed over", Verdict.UNSURE, lines, table)] if rows else []


def _entry(entry: Sequence[ListedProblem]) -> Section:
    lead, *others = entry
    explained = listing.explained(entry)
    lines = [" ".join(filter(None, [listing.steps(lead) if lead.figure else "", lead.remark]))]
    if explained:
        lines.append(f"Cause{'' if explained is lead else f', found for {explained.title}'}: {explained.cause}")
    elif lead.state == "open":
        lines.append(lead.unexplained or "")
    lines += dict.fromkeys(
        f"Triage{'' if one is lead else f' of {one.id}'}: {listing.triage(one)}" for one in listing.triaged(entry)
    )
    lines += [f"{len(others)} more with this step and cause ({lead.entry_title}):"] if others else []
    table = Table(("problem", "id", "how it stands"), [(listing.name(one), one.id, one.summary) for one in others])
    state = "" if lead.state == "open" else f", {lead.state}"
    needs_a_command = lead.state == "open" and not (explained and explained.evidence)
    return Section(
        f"[{lead.id}{state}] {listing.name(lead)}: {lead.summary}",
        _TONES[lead.state],
        list(filter(None, lines)),
        table if others else None,
        (lead.command or "") if needs_a_command else "",
    )
