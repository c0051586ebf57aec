"""Addresses: of the site's own views, and of commits on their forge."""

import re
from dataclasses import dataclass
from urllib.parse import quote, urlencode

from opperf_lib.archive.results import Series
from opperf_lib.archive.timeline import Track
from opperf_lib.catalog.case import operator_of

_UPSTREAM = "https://github.com/apache/mxnet/commit/"
_HASH = re.compile(r"[0-9a-f]{7,64}")


@dataclass(frozen=True)
class Links:
    commit_url: str  # asv's show_commit_url
    releases: bool

    def commits(self, base: str, head: str) -> str | None:
        """Releases go by MXNet's own hashes or tags, not by those of the generated history."""
        prefix = _UPSTREAM if self.releases else self.commit_url
        if not prefix.startswith(("https://", "http://")):
            return None
        if not (self.releases or (_HASH.fullmatch(base) and _HASH.fullmatch(head))):  # a wheel may name no commit
            return prefix + head if _HASH.fullmatch(head) else None
        if prefix.endswith("/commit/"):
            return f"{prefix.removesuffix('commit/')}compare/{quote(base)}...{quote(head)}"
        return prefix + quote(head)


def series_page(series: Series, track: Track | None) -> str:
    view = {"op": operator_of(series.case), "case": series.case, "metric": series.metric}
    view |= {"machine": track.machine, "variant": track.environment} if track else {}
    return "operator.html#" + urlencode(view | {"device": series.device, "dtype": series.dtype})


def side_by_side(base: str, head: str, track: Track | None = None) -> str:
    """Revisions go by their names or hashes."""
    view = {"base": base, "head": head} | ({"machine": track.machine, "variant": track.environment} if track else {})
    return "revisions.html#" + urlencode(view)


def explanation_page(name: str) -> str:
    return f"why/{name}.html"


def front_page(environment: str | None) -> str:
    """The front page of one variant, or of all."""
    return "index.html" if environment is None else f"index-{environment}.html"


def track_name(track: Track) -> str:
    return f"{track.machine} {track.environment}"
