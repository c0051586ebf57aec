"""From evidence to the sentences that lead an explanation. The rules are general: they know no case by name."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from opperf_lib import wording
from opperf_lib.compare.explanation import Breakdown, Cause, Difference, Explanation, Figures, Part
from opperf_lib.explain import symbols
from opperf_lib.explain.differences import NONE, NOT_FOUND, PRIMITIVES
from opperf_lib.explain.parts import OUTSIDE_ALLOCATOR, OUTSIDE_ONEDNN
from opperf_lib.explain.pyspy import LIBRARY
from opperf_lib.protocol.probes import NO_OPERATOR

_MOST_SENTENCES = 3
_LEAST_SHARE = 0.4  # of the change, to be called its cause
_OUT_OF_PROPORTION = 0.15  # by which that share must exceed the part's share of the call, unless it is
_NEARLY_ALL = 0.7  # of the call
_COMPARABLE = 0.2  # a part that has gone was replaced by a new one, if it was at least this large beside it
_LEAST_FAULTS = 4  # more, in a call
_LEAST_COUNTABLE = 200_000  # instructions; fewer vary by over a few percent from one process to the next
_FEW_FILES = _FEW_PARTS = 3
_WORTH_NAMING, _NEGLIGIBLE = 0.05, 0.15  # of the change
_SEVERAL_CORES = 1.3
_RESTS = (NO_OPERATOR, OUTSIDE_ALLOCATOR, OUTSIDE_ONEDNN)


@dataclass(frozen=True)
class Lead:
    """The part of a breakdown that accounts for most of the change."""

    part: Part
    share: float
    replaced: Part | None = None  # on the other side; the share is net of it


Statement = tuple[Cause, str]


def summarized(
    explanation: Explanation, settings: Sequence[Difference] = (), packages: Sequence[Difference] = ()
) -> Explanation:
    """Sums up a confirmed change. `settings` are those that differ between sides that are the same build."""
    words = _Words(explanation)
    closing = next(iter([*words.of_instructions(), *words.of_context(settings)]), None)
    if packages:
        listed = wording.some(f"{one.what} ({one.base} to {one.head})" for one in packages)
        closing = f"The sides' environments differ in {listed}."
    statements = list(words.precise())
    spread = None if statements else words.of_several_operators()
    statements = statements or [one for one in words.broad() if not (spread and "mxnet" in one[0].name)][:1]
    statements = statements[: _MOST_SENTENCES - bool(closing)]
    sentences = [*filter(None, [explanation.summary, spread]), *(sentence for _, sentence in statements)] or [
        words.of_little()
    ]
    return replace(
        explanation,
        summary=" ".join(filter(None, [*sentences, closing])),
        causes=tuple(cause for cause, _ in statements),
    )


def unconfirmed(explanation: Explanation, opening: str) -> Explanation:
    """A count of instructions is a witness of its own, so it is given even where the time is in doubt."""
    counts = explanation.instructions
    witness = f" The head executes {_instructions(counts)}." if counts and counts.base >= _LEAST_COUNTABLE else ""
    return replace(explanation, summary=opening + witness)


def leads_of(explanation: Explanation, breakdown: Breakdown | None) -> Iterator[Lead]:
    """The largest first. There is none where nothing stands out, as when every part has grown in proportion."""
    if not (breakdown and explanation.total):
        return
    lesser_total = min(explanation.total.base, explanation.total.head)
    for lead in sorted(_leads(explanation, breakdown.parts), key=lambda one: -one.share):
        weight = min(lead.part.base, lead.part.head) / lesser_total if lesser_total else 0
        # With more threads or fewer, the largest part moves through no fault of its own.
        is_the_call = weight >= _NEARLY_ALL and not _differs_in_threads(explanation)
        stands_out = lead.share - weight >= _OUT_OF_PROPORTION or is_the_call
        if lead.share >= _LEAST_SHARE and abs(lead.part.gain) > lead.part.margin and stands_out:
            yield lead


def _share_of_cores(explanation: Explanation) -> float:
    """How much of the change follows from the number of cores that are kept busy."""
    work, total = explanation.work, explanation.total
    if not (work and total and total.gain) or max(work.cpu_over_wall.base, work.cpu_over_wall.head) < _SEVERAL_CORES:
        return 0
    return math.log(work.cpu_over_wall.base / work.cpu_over_wall.head) / math.log(total.head / total.base)


def _differs_in_threads(explanation: Explanation) -> bool:
    return any(one.what == "threads" for one in explanation.differences) or _share_of_cores(explanation) >= _LEAST_SHARE


def _leads(explanation: Explanation, parts: Sequence[Part]) -> Iterator[Lead]:
    """A part that was only renamed must not seem to cause anything, so a new one is set against one that has gone."""
    one_sided = [part for part in parts if min(part.base, part.head) < 0.1 * max(part.base, part.head)]
    gone = [part for part in one_sided if explanation.share(part) < 0]
    for part in parts:
        comparable = [other for other in gone if abs(other.gain) >= _COMPARABLE * abs(part.gain)]
        if part in one_sided and explanation.share(part) > 0 and comparable:
            replaced = min(comparable, key=lambda other: abs(other.gain + part.gain))
            gone.remove(replaced)
            yield Lead(part, explanation.share(part) + explanation.share(replaced), replaced)
        else:
            yield Lead(part, explanation.share(part))


def _of_the_change(share: float) -> str:
    if share > 1.5:
        return "more than the whole change, since other parts moved the other way"
    return "all of the change" if share >= 0.95 else f"{share:.0%} of the change"


def _instructions(counts: Figures) -> str:
    before, after = (f"{count / 1e6:.3g}" for count in (counts.base, counts.head))
    return f"{wording.ratio(counts.head / counts.base)} the instructions ({before} to {after} million)"


class _Words:
    def __init__(self, explanation: Explanation) -> None:
        self._found = explanation
        self._total = explanation.total or Figures(0, 0)
        self._amount = explanation.metric.meter.amount

    def precise(self) -> Iterator[Statement]:
        """The causes, from the kind of cost, through the place in the graph, down to the code."""
        yield from self._of_system()
        yield from self._of_place()
        yield from self._of_allocation()
        yield from self._of_kernel()
        yield from self._of_function()
        yield from self._of_python()

    def broad(self) -> Iterator[Statement]:
        """The causes that are left where nothing can be named more closely than by its operator or library."""
        library = self._lead("functions")
        within = f" The profile puts it in {library.part.name}, {self._in_place_of()}." if library else ""
        for evidence in ("operators", "allocations"):
            if lead := self._lead(evidence):
                where = lead.part.name if lead.part.name in _RESTS else f"inside the operator {lead.part.name}"
                cause, sentence = self._statement(evidence, lead, f"The cost {where}")
                yield cause, sentence + within + self._ruled_out()
        if library:
            yield self._statement("functions", library, f"The cost in {library.part.name}")

    def _ruled_out(self) -> str:
        """Where no code can be named, it helps to know which of the usual suspects are cleared."""
        if not (work := self._found.work):
            return ""
        kernels = self._found.kernels.parts if self._found.kernels else ()
        in_kernels = [part for part in kernels if part.name != OUTSIDE_ONEDNN]
        shares = {
            "page faults": self._found.share(self._of_total(work.in_system)),
            "waiting": self._found.share(self._of_total(work.asleep)),
        }
        if in_kernels:
            shares["oneDNN's kernels"] = sum(map(self._found.share, in_kernels))
        cleared = [name for name, share in shares.items() if abs(share) < _NEGLIGIBLE]
        return f" It is not a matter of {' or '.join(cleared)}." if cleared else ""

    def _of_total(self, shares: Figures) -> Figures:
        return Figures(shares.base * self._total.base, shares.head * self._total.head)

    def _in_place_of(self) -> str:
        """A library in which one side alone spends much of the call, such as another BLAS."""
        by_library: dict[str, list[Part]] = defaultdict(list)
        functions = self._found.functions or Breakdown(())
        for part in functions.parts:
            by_library[part.detail.removeprefix("in ").partition(",")[0] if part.is_function else part.name].append(
                part
            )
        for library, parts in by_library.items():
            cost = Figures(sum(part.base for part in parts), sum(part.head for part in parts))
            if not (cost.base and cost.head) and self._found.share(cost) <= -_LEAST_SHARE:
                side = "base" if cost.base else "head"
                return f"while the {side} alone has {self._amount(cost.base or cost.head)} in {library}"
        return "and names no single function"

    def of_several_operators(self) -> str | None:
        """In a graph, the operators that share a change say more than the library that holds them all."""
        few = self._largest_few(self._found.operators)
        return self._of_few(few) if len(few) > 1 and not self._lead("operators") else None

    def of_little(self) -> str:
        """The parts are of one breakdown, since those of two would count the same time twice."""
        breakdowns = (self._found.operators, self._found.kernels, self._found.functions, self._found.allocations)
        few = max(map(self._largest_few, breakdowns), key=lambda parts: sum(map(self._found.share, parts)))
        return self._of_few(few) if few else "The evidence accounts for none of the change."

    def _largest_few(self, breakdown: Breakdown | None) -> list[Part]:
        parts = [part for part in (breakdown.parts if breakdown else ()) if part.name not in _RESTS]
        shown = [part for part in parts if abs(part.gain) > part.margin and self._found.share(part) >= _WORTH_NAMING]
        return sorted(shown, key=self._found.share, reverse=True)[:_FEW_PARTS]

    def _of_few(self, parts: Sequence[Part]) -> str:
        listed = "; ".join(
            f"{self._name_of(part)} went {self._from_to(part)}, {self._found.share(part):.0%} of the change"
            for part in parts
        )
        return f"No single cause stands out. Of the largest parts, {listed}."

    def _name_of(self, part: Part) -> str:
        others = [one.name for one in (self._found.functions.parts if self._found.functions else ()) if one != part]
        return symbols.told_apart(part.name, others) if part.is_function else part.name

    def of_instructions(self) -> Iterator[str]:
        counts = self._found.instructions
        if not counts or min(counts.base, counts.head) < _LEAST_COUNTABLE:
            return
        worse = self._total.gain > 0
        explained = (counts.gain / counts.base) / (self._total.gain / self._total.base)
        if explained >= 0.6:
            kind = "more work" if worse else "less work"
        elif explained >= 0.2:
            kind = "more work, and slower work too" if worse else "less work, and quicker work too"
        else:
            kind = "slower work, not more of it" if worse else "quicker work, not less of it"
        yield f"The head executes {_instructions(counts)}, so this is {kind}."

    def of_context(self, settings: Sequence[Difference]) -> Iterator[str]:
        if settings:
            listed = wording.some(f"{one.what} ({one.base} to {one.head})" for one in settings)
            yield f"The sides are one build, and differ only in {listed}."
        for primitives in (one for one in self._found.differences if one.what == PRIMITIVES):
            for side, names in (("head", primitives.head), ("base", primitives.base)):
                if names != NONE:
                    yield f"Only the {side} runs oneDNN's {names}."
        if self._found.changed_files:
            yield f"Of the changed files, this case is reached by {wording.some(self._found.changed_files, 3)}."
        if 0 < len(self._found.shared_files) <= _FEW_FILES:
            yield f"Of the changed files, only {wording.some(self._found.shared_files)} can reach this case."
        kernel = self._lead("kernels")
        is_in_onednn = kernel and (kernel.part.name != OUTSIDE_ONEDNN or kernel.replaced)
        for onednn in (one for one in self._found.differences if one.what == "oneDNN" and is_in_onednn):
            if NOT_FOUND not in (onednn.base, onednn.head):
                yield f"The version of oneDNN went from {onednn.base} to {onednn.head}."

    def _lead(self, evidence: str) -> Lead | None:
        return next(leads_of(self._found, getattr(self._found, evidence)), None)

    def _statement(self, evidence: str, lead: Lead, subject: str) -> Statement:
        part, share = lead.part, f"which explains {_of_the_change(lead.share)}"
        if gone := lead.replaced:
            other = gone.name if gone.name in _RESTS else f"in {self._name_of(gone)}"
            share = f"while the cost {other} went {self._from_to(gone)}, which leaves {_of_the_change(lead.share)}"
        change = f"went {self._from_to(part)}"
        if not (part.base and part.head) and part.name not in _RESTS:
            seen = "head" if part.head else "base"
            change = f"appears only in the {seen} and takes {self._amount(part.base or part.head)} there"
        sentence = f"{subject} {change}, {share}."
        return Cause(part.name, lead.share, evidence), sentence

    def _from_to(self, sides: Figures) -> str:
        before, after = (self._amount(value) if value else "nothing" for value in (sides.base, sides.head))
        return f"from {before} to {after}"

    def _of_system(self) -> Iterator[Statement]:
        if not (work := self._found.work):
            return
        in_system, asleep = self._of_total(work.in_system), self._of_total(work.asleep)
        if (share := _share_of_cores(self._found)) >= _LEAST_SHARE:
            cores = f"from {work.cpu_over_wall.base:.1f} to {work.cpu_over_wall.head:.1f}"
            yield (
                Cause("threads", share, "work"),
                f"The cores that a call keeps busy went {cores}, which explains {_of_the_change(share)}.",
            )
        faults, direction = work.page_faults, 1 if self._total.gain > 0 else -1
        many_more = direction * faults.gain >= max(_LEAST_FAULTS, min(faults.base, faults.head) / 2)
        if many_more and (share := self._found.share(in_system)) >= _LEAST_SHARE:
            yield (
                Cause("page faults", share, "work"),
                f"Page faults went from {faults.base:,.0f} to {faults.head:,.0f} a call, and the time in the Linux "
                f"kernel {self._from_to(in_system)}, which explains {_of_the_change(share)}.",
            )
        on_cpu = not any(one.what == "device" for one in self._found.differences) and work.asleep.base < 0.5
        if on_cpu and abs(work.asleep.gain) > 0.05 and (share := self._found.share(asleep)) >= _LEAST_SHARE:
            explains = f"which explains {_of_the_change(share)}"
            sentence = f"The time in which no thread runs went {self._from_to(asleep)}, {explains}."
            yield Cause("waiting", share, "work"), sentence

    def _of_place(self) -> Iterator[Statement]:
        """Where a case is one operator, naming that says nothing."""
        operators = self._found.operators
        if not operators or sum(part.name != NO_OPERATOR for part in operators.parts) < 2:
            return
        operator, layer = self._lead("operators"), self._lead("layers")
        if layer and (not operator or layer.share >= 0.6 * operator.share):
            yield self._statement("layers", layer, f"The layer {layer.part.name} ({layer.part.detail})")
        elif operator and operator.part.name != NO_OPERATOR:
            runs = f" ({operator.part.detail})" if operator.part.detail else ""
            yield self._statement("operators", operator, f"The operator {operator.part.name}{runs}")

    def _of_allocation(self) -> Iterator[Statement]:
        for lead in leads_of(self._found, self._found.allocations):
            source = lead.part.name if lead.part.name in _RESTS else f"by {lead.part.name}"
            yield self._statement("allocations", lead, f"The memory allocated {source} ({lead.part.detail})")

    def _of_kernel(self) -> Iterator[Statement]:
        if not (lead := self._lead("kernels")):
            return
        if lead.part.name != OUTSIDE_ONEDNN:
            yield self._statement("kernels", lead, f"oneDNN's {lead.part.name} ({lead.part.detail})")
        elif lead.replaced:
            gone = f"{lead.replaced.name} ({lead.replaced.detail})"
            side = "base" if lead.replaced.gain < 0 else "head"
            cause, sentence = self._statement("kernels", replace(lead, replaced=None), "the time outside oneDNN")
            yield replace(cause, name=lead.replaced.name), f"Only the {side} runs oneDNN's {gone}, and {sentence}"

    def _of_function(self) -> Iterator[Statement]:
        lead = self._lead("functions")
        if lead and lead.part.is_function:
            verb = "What is first written by" if self._found.allocations else "The function"
            yield self._statement("functions", lead, f"{verb} {self._name_of(lead.part)} ({lead.part.detail})")

    def _of_python(self) -> Iterator[Statement]:
        """Python waits for every operator, so it is to blame only where the other evidence points outside them."""
        lead, native, operator = self._lead("python_functions"), self._lead("functions"), self._lead("operators")
        in_interpreter = native and native.part.name == symbols.INTERPRETER
        in_named_code = native and native.part.is_function
        in_mxnet = native and "mxnet" in native.part.name
        outside_operators = operator and operator.part.name == NO_OPERATOR
        if (
            lead
            and lead.part.name != LIBRARY
            and (in_interpreter or (outside_operators and not in_named_code and not in_mxnet))
        ):
            yield self._statement("python_functions", lead, f"The Python function {lead.part.name}")
