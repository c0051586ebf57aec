"""A git revision as a build. A compile takes an hour or more, so none is ever repeated."""

import functools
import io
import logging
import re
import shutil
import tarfile
from pathlib import Path

from opperf_lib.builds import cache, environment, recipe, tools
from opperf_lib.builds.build import Build
from opperf_lib.builds.git import GitFailed, Repository, git, is_url
from opperf_lib.builds.recipe import Recipe
from opperf_lib.errors import BuildFailed, CannotMeasure

log = logging.getLogger(__name__)

_PACKAGE = "python/mxnet"
_SHARED_LIBRARY = re.compile(r"lib.+\.so(\.\d+)*")
_MACHINE_AT_FAULT = re.compile(
    r"No space left|Killed|Cannot allocate memory|[Oo]ut of memory|memory exhausted|interrupted by user"
)
_TAIL_LINES = 15


def source_build(repository: Repository, commit: str, how: Recipe, name: str | None = None) -> Build:
    name = name or commit[:8]
    package_tree = repository.run("ls-tree", commit, "--", _PACKAGE)
    if not package_tree:
        raise BuildFailed(f"{name} has no {_PACKAGE} folder. Is {repository.path} MXNet's repository?")
    python, toolchain = environment.measuring_python(), how.toolchain()
    # A folder's hash covers all that is in it, the commits of its submodules included.
    key = cache.digest(repository.run("ls-tree", commit, "--", *recipe.NATIVE_PATHS), toolchain)
    if not cache.is_whole(cache.root() / "libraries" / key):
        _refuse_known_failure(name, key)
        with cache.hold_machine():
            cache.entry("libraries", key, functools.partial(_compile, repository, commit, how, name))
            cache.trim(("libraries", "packages"), how.cache_gb * 1e9)
    library = cache.entry("libraries", key, functools.partial(_compile, repository, commit, how, name))
    assemble = functools.partial(_assemble, repository, commit, library, python)
    return Build(name, python, cache.entry("packages", cache.digest(package_tree, library), assemble) / "mxnet", commit)


def _failure_log(key: str) -> Path:
    return cache.root() / "failures" / f"{key}.log"


def _refuse_known_failure(name: str, key: str) -> None:
    if (failure := _failure_log(key)).exists():
        raise BuildFailed(
            f"{name} does not build:\n{tools.log_tail(failure, _TAIL_LINES)}\n"
            f"The whole log is {failure}. Delete it to try these sources again."
        )


def _compile(repository: Repository, commit: str, how: Recipe, name: str, target: Path) -> None:
    # One tree and one build folder serve every commit, so that only what changed is compiled.
    work = cache.root() / "sources" / cache.digest(repository.path)
    tree, build, build_log = (
        work / "tree",
        work / f"build-{how.toolchain()}-{bool(shutil.which('ninja'))}",
        work / "build.log",
    )
    commands = how.commands(tree, build)
    log.info("Compiling %s; follow it in %s", name, build_log)
    _check_out(repository, commit, tree, name)
    build_log.unlink(missing_ok=True)
    for stale in build.glob("libmxnet.so*"):
        stale.unlink()
    built = all(tools.run_logged(command, build_log, recipe.compile_variables()) for command in commands)
    if built and (build / "libmxnet.so").exists():
        for library in sorted(build.rglob("lib*.so*"), key=lambda path: len(path.parts)):
            if _SHARED_LIBRARY.fullmatch(library.name) and not (target / library.name).exists():
                beside = library.is_symlink() and library.readlink().name == str(library.readlink())
                shutil.copy(library, target, follow_symlinks=not beside)
        return
    if _MACHINE_AT_FAULT.search(tail := tools.log_tail(build_log, 4 * _TAIL_LINES)):
        raise CannotMeasure(
            f"compiling {name} ran out of disk or memory. Free some, or lower build.jobs.\n"
            f"{tools.log_tail(build_log, _TAIL_LINES)}\nThe whole log is {build_log}."
        )
    failure = _failure_log(target.name)
    failure.parent.mkdir(exist_ok=True)
    if built:
        build_log.write_text(f"{tail}\nThe target mxnet made no libmxnet.so.\n")
    build_log.replace(failure)
    _refuse_known_failure(name, target.name)


def _check_out(repository: Repository, commit: str, tree: Path, name: str) -> None:
    """A tree that a kill left locked or half made is thrown away; ccache keeps the work."""
    for attempt in ("reuse", "anew"):
        try:
            if not (tree / ".git").is_dir():
                shutil.rmtree(tree, ignore_errors=True)
                git("clone", "--quiet", "--shared", "--no-checkout", "--", repository.path, tree)
            _switch(Repository(tree), repository, commit)
        except GitFailed as error:
            if attempt == "anew":
                raise BuildFailed(f"{name} cannot be checked out with its submodules: {error}") from None
            shutil.rmtree(tree, ignore_errors=True)
        else:
            return


def _switch(tree: Repository, source: Repository, commit: str) -> None:
    if not tree.find(commit):
        tree.run("fetch", "--quiet", "--update-shallow", source.path, commit)
    # Relative submodule addresses count from the address that the user cloned.
    upstream = source.run("config", "--default", "", "remote.origin.url")
    tree.run("remote", "set-url", "origin", upstream if is_url(upstream) or upstream.startswith("/") else source.path)
    tree.run("checkout", "--quiet", "--force", "--detach", commit)
    tree.run("submodule", "sync", "--recursive")
    tree.run("-c", "protocol.file.allow=always", "submodule", "update", "--init", "--recursive", "--force")
    tree.run("clean", "-ffdxq")


def _assemble(repository: Repository, commit: str, library: Path, python: Path, target: Path) -> None:
    """The package looks for its library in its own folder, where setup.py does not put it."""
    package = target / "mxnet"
    with tarfile.open(fileobj=io.BytesIO(git("-C", repository.path, "archive", f"{commit}:{_PACKAGE}"))) as archive:
        archive.extractall(package, members=[member for member in archive if member.isfile()], filter="data")
    for file in library.glob("lib*"):
        (package / file.name).unlink(missing_ok=True)
        (package / file.name).symlink_to(file)
    tools.run_logged([python, "-m", "compileall", "-q", package], target / "compileall.log")
