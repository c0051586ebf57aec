"""From a search's nominees to a winner. Only comparisons in fresh pairs decide, and it is given those."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from opperf_lib.system import deadline
from opperf_lib.tuning.candidate import Candidate
from opperf_lib.tuning.judging import Outcome
from opperf_lib.tuning.search import Judge, Search

_MOST_NOMINEES = 3
_SHARE_FOR_TRIMMING = 0.4  # of the time that is left; the rest is for the winner
_UNMISTAKABLE = 0.75  # in every screen; without the time to confirm it, a smaller gain is left out


@dataclass(frozen=True)
class Winner:
    candidate: Candidate
    confirmed: Outcome
    checked: Outcome | None  # None where the time ran out


@dataclass
class Choice:
    search: Search
    confirm: Judge
    check: Callable[[Candidate, Outcome], Outcome]  # against the first, for what it costs
    remarks: dict[Candidate, str] = field(default_factory=dict)  # why a nominee has not won
    is_in_doubt: bool = False  # something may be faster than the answer, and pairs or time ran out
    _outcomes: dict[tuple[Candidate, Candidate], Outcome] = field(default_factory=dict)

    def winner(self) -> Winner | None:
        try:
            for nominee in self.search.nominees()[:_MOST_NOMINEES]:
                candidate = self._trimmed(nominee)
                if candidate != self.search.first and candidate not in self.remarks and (won := self._won(candidate)):
                    return won
        except deadline.OutOfTime:
            self.is_in_doubt = True
        return None

    def _won(self, candidate: Candidate) -> Winner | None:
        if not self._gains(self.search.first, candidate, "no faster in fresh pairs"):
            return None
        confirmed, checked = self._outcomes[self.search.first, candidate], None
        with contextlib.suppress(deadline.OutOfTime):
            checked = self.check(candidate, confirmed)
        if checked and checked.objection:
            self.remarks[candidate] = checked.objection
            return None
        return Winner(candidate, confirmed, checked)

    def _trimmed(self, nominee: Candidate) -> Candidate:
        """Each difference from the first must gain something beside the others. Another build is the most to ask."""
        first, kept, proven = self.search.first, nominee, set()
        try:
            with deadline.after(deadline.seconds_left() * _SHARE_FOR_TRIMMING):
                rival = next((one for one in self.search.nominees() if one.build == first.build), first)
                needs_proof = nominee.build != first.build and rival != first and rival not in self.remarks
                if needs_proof and not self._gains(rival, nominee, f"no faster than {rival.words}"):
                    kept = rival
                for setting in reversed(kept.settings):
                    rest = kept.without(setting)
                    if rest == first or self._gains(rest, kept, f"{setting.words} adds nothing"):
                        proven.add(setting)
                    else:
                        kept = rest
        except deadline.OutOfTime:
            self.is_in_doubt = True
            plain = replace(kept, settings=())
            sure = [one for one in kept.settings if one in proven or self.search.gains[plain, one] < _UNMISTAKABLE]
            kept = replace(kept, settings=tuple(sure) or kept.settings[: plain == first])
        return kept

    def _gains(self, base: Candidate, head: Candidate, otherwise: str) -> bool:
        if (base, head) not in self._outcomes:
            self._outcomes[base, head] = self.confirm(base, head)
        outcome = self._outcomes[base, head]
        if not outcome.gains:
            self.remarks[head] = outcome.objection or ("its gain is not confirmed" if outcome.is_unsure else otherwise)
            self.is_in_doubt |= outcome.is_unsure
        return outcome.gains
