"""Puts a commit, with its submodules and nothing else, into a tree in the cache."""

import re
import shutil
from pathlib import Path

from opperf_lib.builds.git import GitFailed, Repository, git, is_url
from opperf_lib.errors import BuildPostponed

_OUTAGE = re.compile(r"unable to access|Could not (resolve|read from remote)|Connection (refused|reset|timed out)")


def check_out(repository: Repository, commit: str, tree: Path, name: str) -> None:
    """A tree that a kill left locked or half made is thrown away; ccache keeps the work."""
    try:
        try:
            _switch(repository, commit, tree)
        except GitFailed as error:
            if _OUTAGE.search(str(error)):
                raise
            shutil.rmtree(tree, ignore_errors=True)
            _switch(repository, commit, tree)
    except GitFailed as error:
        raise BuildPostponed(
            f"{name} cannot be checked out with its submodules. The next run tries it again. {error}"
        ) from None


def _switch(source: Repository, commit: str, folder: Path) -> None:
    if not (folder / ".git").is_dir():
        shutil.rmtree(folder, ignore_errors=True)
        git("clone", "--quiet", "--shared", "--no-checkout", "--", source.path, folder)
    tree = Repository(folder)
    alternates = folder / ".git" / "objects" / "info" / "alternates"
    known = alternates.read_text() if alternates.exists() else ""
    if source.drafts.is_dir() and str(source.drafts) not in known:
        alternates.write_text(f"{known}{source.drafts}\n")
    if not tree.find(commit):
        tree.run("fetch", "--quiet", "--update-shallow", source.path, commit)
    # Relative submodule addresses count from the address that the user cloned.
    upstream = source.run("config", "--default", "", "remote.origin.url")
    tree.run("remote", "set-url", "origin", upstream if is_url(upstream) or upstream.startswith("/") else source.path)
    tree.run("checkout", "--quiet", "--force", "--detach", commit)
    tree.run("submodule", "sync", "--recursive")
    tree.run("-c", "protocol.file.allow=always", "submodule", "update", "--init", "--recursive", "--force")
    # make would keep what it built under another commit's settings, and MXNet builds inside its submodules too.
    tree.run("clean", "-ffdxq")
    tree.run("submodule", "foreach", "--quiet", "--recursive", "git clean -ffdxq")
