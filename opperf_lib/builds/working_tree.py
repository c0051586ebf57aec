"""Makes a commit of a checkout as it stands, and keeps it in the cache, so that the checkout is only read."""

import contextlib
import shutil
import tempfile
import time
from pathlib import Path

from opperf_lib.builds.git import Repository, git
from opperf_lib.errors import BadInput

_KEPT_SECONDS = 7 * 86400
# The same files then give the same commit.
_SIGNATURE = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "opperf"), ("EMAIL", "opperf@invalid"), ("DATE", "@0 +0000"))
}


def is_named_by(word: str, repository: Repository) -> bool:
    """It goes by the path of its top, or by `.` from any folder in it, such as a workspace."""
    if not (repository.path / ".git").exists() or not word.strip():
        return False
    with contextlib.suppress(OSError, ValueError):
        folder = Path(word).resolve()
        return folder == repository.path or (Path(word) == Path() and folder.is_relative_to(repository.path))
    return False


def checkout_around(folder: Path) -> Path | None:
    folder = folder.resolve()
    return next((top for top in (folder, *folder.parents) if (top / ".git").exists()), None)


def snapshot(repository: Repository) -> str:
    """The commit has every file that `git add --all` would take."""
    _refuse_edited_submodules(repository)
    _prune(repository.drafts)
    index, objects = (repository.path / repository.run("rev-parse", "--git-path", one) for one in ("index", "objects"))
    head = repository.resolve("HEAD")
    with tempfile.TemporaryDirectory() as scratch:
        if index.exists():  # it knows which files are unchanged, and so need not be read
            shutil.copy2(index, scratch)
        variables = _SIGNATURE | {
            "GIT_INDEX_FILE": str(Path(scratch, "index")),
            "GIT_OBJECT_DIRECTORY": str(repository.drafts),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": Repository.quoted(objects),
        }

        def run(*arguments: str) -> str:
            return git("-C", repository.path, "-c", "core.splitIndex=false", *arguments, env=variables).decode().strip()

        run("add", "--all")
        return run("commit-tree", "--no-gpg-sign", "-p", head, "-m", "Uncommitted changes", run("write-tree"))


def _refuse_edited_submodules(repository: Repository) -> None:
    """A commit holds only a submodule's hash, so such edits would pass unmeasured."""
    status = (
        "--no-optional-locks",
        "status",
        "--porcelain=v2",
        "--untracked-files=no",
        "--ignore-submodules=untracked",
    )
    for row in repository.run(*status).splitlines() if (repository.path / ".gitmodules").exists() else ():
        fields = row.split(" ", 8)
        if fields[2].startswith("S") and fields[2][2] == "M":
            raise BadInput(
                f"the submodule {fields[-1]} has uncommitted changes, which cannot be measured. Commit them there, "
                "or build this checkout yourself."
            )


def _prune(drafts: Path) -> None:
    """git touches an object each time that it would write it again."""
    drafts.mkdir(parents=True, exist_ok=True)
    for file in drafts.glob("*/*"):
        with contextlib.suppress(OSError):
            if file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                file.unlink()
