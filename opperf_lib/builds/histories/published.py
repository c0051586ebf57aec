"""The fixed list of MXNet's own releases."""

import contextvars
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import datetime

from opperf_lib.builds import environment, releases
from opperf_lib.builds.build import Build
from opperf_lib.builds.git import Repository
from opperf_lib.builds.histories import generated
from opperf_lib.builds.histories.base import History

_FETCHES_AT_A_TIME = 4


class Releases(History):
    noun = "release"
    is_upstream = True

    @property
    def series_name(self) -> str:
        return "releases"

    @property
    def repository(self) -> Repository:
        return history()

    def build(self, commit: str, name: str | None = None) -> Build:
        return releases.release_build(self.repository.run("describe", "--tags", "--exact-match", commit))

    def fetch_ahead(self, commits: Sequence[str]) -> None:
        environment.measuring_python()
        threads = ThreadPoolExecutor(_FETCHES_AT_A_TIME)
        try:
            # Each thread gets a copy of the context, which holds the deadline.
            wait([threads.submit(contextvars.copy_context().run, self.build, commit) for commit in commits])
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    @property
    def default_build(self) -> None:
        return None

    def find(self, word: str) -> None:
        """A release is a build everywhere, while `main` and `HEAD` would stand for one unnoticed."""


def history() -> Repository:
    """One commit for each release. Stored results are named by these hashes, so nothing here may change."""
    return generated.chain_of(
        [
            generated.Revision(
                identity=release.tag,
                name=release.tag,
                subject=f"MXNet {release.tag}",
                date=int(datetime.fromisoformat(f"{release.built}T00:00:00+00:00").timestamp()),
            )
            for release in releases.RELEASES.values()
        ]
    )
