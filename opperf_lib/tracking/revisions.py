"""Which revisions `track` takes, and which earlier ones it sets each against."""

from collections.abc import Collection, Sequence

from opperf_lib.builds.git import Commit, Repository
from opperf_lib.errors import BadInput


def named(repository: Repository, history: Sequence[Commit], text: str) -> list[Commit]:
    """`A..B` includes A, which B's first step is judged against. A bare number counts steps back."""
    if text.isdigit() and len(text) < len("1234567"):  # longer, and it may be a hash
        return list(history[-int(text) - 1 :])
    if text.upper() == "ALL":
        return list(history)
    positions = {commit.hash: position for position, commit in enumerate(history)}

    def position(revision: str) -> int:
        found = positions.get(repository.resolve(revision))
        if found is None:
            raise BadInput(f"{revision} is not among the first parents of the tracked branch.")
        return found

    first, dots, last = text.removesuffix("^!").partition("..")
    start = position(first) if first else 0
    stop = position(last.lstrip(".")) if last else len(history) - 1 if dots else start
    if stop < start:
        raise BadInput(f"{text} runs backwards. Did you mean {last}..{first}?")
    return list(history[start : stop + 1])


def since_last(history: Sequence[Commit], tracked: Collection[str], begun: Collection[str]) -> list[Commit]:
    """The last commit tracked and all that follow it; the first time, only the tip.

    A commit that a run has `begun` and not finished is taken up again.
    """
    done = [position for position, commit in enumerate(history) if commit.hash in tracked]
    unfinished = [
        position for position, commit in enumerate(history) if commit.hash in begun and commit.hash not in tracked
    ]
    start = done[-1] if done else min(unfinished, default=len(history) - 1)
    return [*(history[position] for position in unfinished if position < start), *history[start:]]


def spread(commits: Sequence[Commit], count: int) -> list[Commit]:
    """At most `count` of the commits, evenly spaced, the newest among them."""
    if count >= len(commits):
        return list(commits)
    return [commits[round((len(commits) - 1) * (1 - step / max(count - 1, 1)))] for step in reversed(range(count))]


def earlier(history: Sequence[Commit], commit: Commit, built: Collection[str]) -> list[Commit]:
    """The revisions before this one that are known to build, nearest first."""
    return [other for other in reversed(history[: history.index(commit)]) if other.hash in built]
