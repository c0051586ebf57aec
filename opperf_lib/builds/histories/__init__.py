"""Where revisions come from. The "repo" of asv.conf.json is `KIND`, `KIND:LOCATION`, or a git repository."""

from pathlib import Path

from opperf_lib.builds.git import is_url
from opperf_lib.builds.histories import application, commits, published, requirement_list, wheel_folder
from opperf_lib.builds.histories.base import History
from opperf_lib.builds.recipe import Recipe
from opperf_lib.errors import BadInput

KINDS: dict[str, type[History]] = {
    "releases": published.Releases,
    "wheels": wheel_folder.WheelFolder,
    "requirements": requirement_list.RequirementList,
    application.KIND: application.ApplicationCommits,
}


def open_history(
    repo: str, root: Path, branch: str, recipe: Recipe, results_dir: Path | None = None, mxnet: str | None = None
) -> History:
    kind, _, location = repo.partition(":")
    if kind in KINDS and not is_url(repo):
        history = KINDS[kind](location, root, branch, recipe, results_dir, mxnet)
    else:
        of_commits = commits.Commits if mxnet is None else application.ApplicationCommits
        history = of_commits(repo, root, branch, recipe, results_dir, mxnet)
    if mxnet is not None and history.is_of_mxnet:
        raise BadInput(f'"mxnet" is the build that an application runs on, and "{kind}" is a history of MXNet itself.')
    return history
