"""A git revision as a build. A compile takes an hour or more, so none is ever repeated."""

import functools
import io
import logging
import shutil
import tarfile
from pathlib import Path

from opperf_lib.builds import cache, environment, failures, library, recipe, relevance, tools
from opperf_lib.builds.build import Build
from opperf_lib.builds.checkout import check_out
from opperf_lib.builds.git import Repository
from opperf_lib.builds.packages import declared
from opperf_lib.builds.recipe import Recipe
from opperf_lib.errors import BuildFailed

log = logging.getLogger(__name__)

_PACKAGE = relevance.PACKAGE


def source_build(repository: Repository, commit: str, how: Recipe, name: str | None = None) -> Build:
    name = name or commit[:8]
    package_tree = repository.run("ls-tree", commit, "--", _PACKAGE)
    if not package_tree:
        raise BuildFailed(f"{name} has no {_PACKAGE} folder. Is {repository.path} MXNet's repository?")
    python, compiled = environment.measuring_python(), _library_folder(repository, commit, how, name)
    library.check_features(compiled, how.features, name)
    assemble = functools.partial(_assemble, repository, commit, compiled, python)
    package = cache.entry("packages", cache.digest(package_tree, compiled), assemble) / "mxnet"
    texts = repository.read_tree(commit, *(f"python/{file}" for file in declared.PROJECT_FILES))
    needs = declared.in_sources({path.removeprefix("python/"): text for path, text in texts.items()})
    return Build(name, python, package, commit, needs=needs)


def check_in_place(build: Build, how: Recipe) -> None:
    """A library that needs one from a Python package could not be checked when it was compiled."""
    file = (build.package or Path()) / library.NAME
    if not library.has_loaded(file.resolve().parent):
        record = functools.partial(library.record_in_place, build)
        library.check_features(
            cache.entry("trials", cache.digest(file, build.python), record), how.features, build.name
        )


def is_compiled(repository: Repository, commit: str, how: Recipe) -> bool:
    return cache.is_whole(cache.root() / "libraries" / _library_key(repository.objects(commit), how, how.toolchain()))


def _library_key(objects: dict[str, str], how: Recipe, toolchain: str) -> str:
    return cache.digest([(path, objects[path]) for path in relevance.library_inputs(objects, how)], toolchain)


def _library_folder(repository: Repository, commit: str, how: Recipe, name: str) -> Path:
    objects, toolchain = repository.objects(commit), how.toolchain()
    key = _library_key(objects, how, toolchain)
    # A file that cannot change the library can still break the build, and a later commit mend only that file.
    failure_key = cache.digest(objects, toolchain)
    compile_into = functools.partial(_compile, repository, commit, how, name, failure_key)
    if cache.is_whole(cache.root() / "libraries" / key):
        return cache.entry("libraries", key, compile_into)
    failures.refuse_if_known(name, failure_key)
    with cache.hold_machine():
        folder = cache.entry("libraries", key, compile_into)
        cache.trim_builds(how.cache_gb)
    return folder


def _compile(repository: Repository, commit: str, how: Recipe, name: str, failure_key: str, target: Path) -> None:
    # One tree and one build folder serve every commit, so that only what changed is compiled.
    work = cache.root() / "sources" / cache.digest(repository.path)
    tree, build_log = work / "tree", work / "build.log"
    build = work / f"build-{how.toolchain()}-{bool(shutil.which('ninja'))}"
    recipe.warn_of_little_memory()
    log.info("Compiling %s; follow it in %s", name, build_log)
    check_out(repository, commit, tree, name)
    # CMake's cache would keep an option's old default after a commit has changed it.
    for stale in (build_log, *build.glob(f"{library.NAME}*"), *build.glob("CMakeCache.txt")):
        stale.unlink(missing_ok=True)
    variables = recipe.compile_variables(None if how.command else tree)
    if not all(tools.run_logged(command, build_log, variables, cwd=tree) for command in how.commands(tree, build)):
        failures.fail(name, failure_key, build_log)
    places = how.library_places(tree, build)
    made = next((place for place in places if place.is_file()), None)
    if not made:
        with build_log.open("a") as stream:
            print(failures.NO_LIBRARY, " or ".join(map(str, places)), file=stream)
        failures.fail(name, failure_key, build_log)
    companions = made.parent.glob("lib*.so*") if how.command else build.rglob("lib*.so*")
    of_package = sorted((tree / _PACKAGE).rglob("lib*.so*"))
    library.collect(made, [*sorted(companions, key=lambda path: len(path.parts)), *of_package], work, target)
    library.record_features(target, name)


def _assemble(repository: Repository, commit: str, compiled: Path, python: Path, target: Path) -> None:
    """The package looks for its library in its own folder, where setup.py does not put it."""
    package = target / "mxnet"
    with tarfile.open(fileobj=io.BytesIO(repository.output("archive", f"{commit}:{_PACKAGE}"))) as archive:
        beside = [member for member in archive if member.isfile() or (member.issym() and "/" not in member.linkname)]
        archive.extractall(package, members=beside, filter="data")
    for file in compiled.glob("*.so*"):
        (package / file.name).unlink(missing_ok=True)
        (package / file.name).symlink_to(file)
    tools.run_logged([python, "-m", "compileall", "-q", package], target / "compileall.log")
