"""Reads a git repository. Nothing here writes to a user's own checkout."""

import json
import logging
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from opperf_lib.builds import cache
from opperf_lib.builds.packages.needs import without_secrets
from opperf_lib.errors import BadInput, CannotMeasure, suggestion
from opperf_lib.system import deadline

log = logging.getLogger(__name__)

# A hook that starts opperf sets these, and they would point every command at the hook's repository.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


class GitFailed(CannotMeasure):
    pass


@dataclass(frozen=True)
class Commit:
    hash: str
    name: str  # a tag if it has one, or else the short hash
    subject: str
    date: int  # seconds since 1970


def git(*arguments: str | Path, input: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
    variables = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}
    try:
        done = subprocess.run(
            ["git", *arguments],
            input=input,
            capture_output=True,
            env=variables | dict(env or {}),
            timeout=deadline.timeout(),
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise deadline.OutOfTime from None
    except FileNotFoundError:
        raise CannotMeasure("git is not on PATH. Install it.") from None
    if done.returncode:
        raise GitFailed(f"git failed: {done.stderr.decode(errors='replace').strip()[-600:]}")
    return done.stdout


def merge_texts(edited: str, original: str, new: str) -> tuple[str, bool]:
    """Both changes to `original` in one text, and whether that is free of marked conflicts."""
    with tempfile.TemporaryDirectory() as scratch:
        versions = {"yours": edited, "as generated": original, "the update": new}
        for label, text in versions.items():
            Path(scratch, label).write_text(text, encoding="utf-8")
        try:
            git("-C", scratch, "merge-file", "--diff3", "--quiet", *versions)
            is_clean = True
        except GitFailed:
            is_clean = False
        return Path(scratch, "yours").read_text(encoding="utf-8"), is_clean


def is_url(location: str) -> bool:
    return bool(re.match(r"[\w+.-]+://|[\w.-]+@[\w.-]+:", location))


@dataclass(frozen=True)
class Repository:
    path: Path
    url: str | None = None  # where `path` is a mirror

    @classmethod
    def open(cls, location: str, base: Path = Path()) -> "Repository":
        """A local repository is read in place; a remote one is mirrored in the cache."""
        if is_url(location):
            return cls(_mirror(location), location)
        path = (base / Path(location).expanduser()).resolve()
        if not ((path / ".git").exists() or (path / "objects").is_dir()):
            raise BadInput(f"{path} is not the top of a git repository, and not a URL.")
        return cls(path)

    def __reduce__(self) -> tuple[object, ...]:
        """Sent to another host, it is opened anew there, with that host's own mirror."""
        return Repository.open, (self.url or str(self.path),)

    @property
    def drafts(self) -> Path:
        """Objects that count as the repository's own, and lie in the cache: those of its working tree."""
        return cache.root() / "drafts" / cache.digest(self.path)

    @staticmethod
    def quoted(objects: Path) -> str:
        """git takes a list of such folders, so a colon in one would split it."""
        return json.dumps(str(objects), ensure_ascii=False)

    def output(self, *arguments: str | Path, input: bytes = b"") -> bytes:
        drafts = {"GIT_ALTERNATE_OBJECT_DIRECTORIES": self.quoted(self.drafts)} if self.drafts.is_dir() else {}
        return git("-C", self.path, *arguments, input=input, env=drafts)

    def run(self, *arguments: str | Path) -> str:
        return self.output(*arguments).decode(errors="replace").rstrip("\n")

    def find(self, revision: str) -> str | None:
        """A clone has most branches only under origin/, so that is tried as well."""
        for name in (revision, f"origin/{revision}"):
            try:
                return self.run("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
            except GitFailed:
                continue
        return None

    def resolve(self, revision: str) -> str:
        if commit := self.find(revision):
            return commit
        raise BadInput(f'no revision "{revision}" in {self.path}.{suggestion(revision, self.names())}')

    def names(self) -> list[str]:
        return ["HEAD", *self.run("for-each-ref", "--format=%(refname:short)", "refs/heads", "refs/tags").splitlines()]

    def merge_base(self, one: str, other: str) -> str:
        commits = self.resolve(one), self.resolve(other)
        try:
            return self.run("merge-base", *commits)
        except GitFailed:
            raise BadInput(
                f"{one} and {other} share no history here. In a shallow clone, run `git fetch --unshallow`."
            ) from None

    def history(self, tip: str) -> list[Commit]:
        """The first parents that lead to `tip`, oldest first."""
        fields = "--format=%H%x00%at%x00%D%x00%s"
        listing = self.run(
            "log",
            "--first-parent",
            "--reverse",
            "--no-show-signature",
            "--decorate=short",
            fields,
            self.resolve(tip),
            "--",
        )
        commits = []
        for commit, date, refs, subject in (line.split("\0", 3) for line in listing.split("\n")):
            tag = re.search(r"tag: ([^,]+)", refs)
            commits.append(Commit(commit, tag[1] if tag else commit[:8], subject, int(date)))
        return commits

    def has_uncommitted_changes(self) -> bool:
        status = ("--no-optional-locks", "status", "--porcelain", "--untracked-files=no", "--ignore-submodules")
        return (self.path / ".git").exists() and bool(self.run(*status))

    def changed_files(self, base: str, head: str) -> list[str]:
        listing = self.run("diff", "--name-only", "--no-renames", "--ignore-submodules=none", "-z", base, head, "--")
        return [name for name in listing.split("\0") if name]

    def objects(self, commit: str) -> dict[str, str]:
        """The mode and hash of every file and submodule, by its path."""
        rows = (row.partition("\t") for row in self.run("ls-tree", "-r", "-z", commit).split("\0") if row)
        return {path: description for description, _, path in rows}

    def read_tree(self, commit: str, folder: str, *others: str) -> dict[str, str]:
        """The text of every file at or under these paths, in one call."""
        listing = self.run("ls-tree", "-r", "-z", commit, "--", folder, *others).split("\0")
        rows = [row.split(maxsplit=3) for row in listing if row]
        blobs = {path: blob for _, kind, blob, path in rows if kind == "blob"}
        data = self.output("cat-file", "--batch", input="\n".join(blobs.values()).encode())
        texts, at = {}, 0
        for path in blobs:
            start = data.index(b"\n", at) + 1
            size = int(data[at:start].split()[2])
            texts[path], at = data[start : start + size].decode(errors="replace"), start + size + 1
        return texts


def _mirror(url: str) -> Path:
    folder = cache.root() / "mirrors" / cache.digest(url)
    with cache.hold(folder.with_suffix(".lock"), f"fetching {without_secrets(url)}"):
        if not folder.exists():
            log.info("Cloning %s", without_secrets(url))
            draft = folder.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            git("clone", "--bare", "--quiet", "--config", "gc.auto=0", "--", url, draft)
            draft.rename(folder)
        else:
            try:
                git(
                    "-C",
                    folder,
                    "fetch",
                    "--quiet",
                    "--prune",
                    "origin",
                    "+refs/heads/*:refs/heads/*",
                    "+refs/tags/*:refs/tags/*",
                )
            except GitFailed as error:
                log.warning("Going on with the commits fetched before, since %s", error)
    return folder
