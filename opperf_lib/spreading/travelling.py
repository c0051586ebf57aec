"""Makes a job's builds and packages independent of the driver's workspace, so that any host can carry it out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from opperf_lib.builds import cache, environment, library, releases
from opperf_lib.builds.build import Build
from opperf_lib.builds.locate import INSTALLED, Locator
from opperf_lib.builds.packages import equipping, listing, pythons
from opperf_lib.builds.packages.additions import Additions
from opperf_lib.builds.packages.needs import Needs
from opperf_lib.builds.packages.pins import Pins
from opperf_lib.spreading.jobs import Job, Side

Copies = Mapping[Path, Path]


def detached(job: Job) -> Job:
    """The driver gets each build, and resolves its packages, so that every host measures the same.

    A release is fetched by each host, and a commit of MXNet compiled there, for its own libraries and GPU.
    """
    locator, sides, needs_sources = job.locator, [], False
    at_hand: dict[tuple[str, str | None], Build] = {}
    for word, additions in job.sides:
        is_compiled = locator.revisions.compiles and locator.commit_of(word) and not locator.is_working_tree(word)
        needs_sources |= bool(is_compiled)
        is_release = word in releases.RELEASES and locator.revisions.is_of_mxnet and not locator.commit_of(word)
        if not (is_compiled or (is_release and additions == Additions()) or _is_each_hosts_own(word, locator)):
            build = locator.bare(word, additions)
            equipping.choose(build, additions)
            at_hand |= {} if is_release else {(word, additions.minor): build}
        sides.append(Side(word, replace(additions, pins=Pins(elsewhere=tuple(additions.pins.stored())))))
    return job.on(Locator(locator.sources if needs_sources else None, locator.recipe, at_hand=at_hand), sides)


def paths_of(job: Job) -> Iterator[Path]:
    for build in job.locator.at_hand.values():
        yield from _folders_of(build.package) if build.package else ()
        if application := build.application:
            yield from (
                application.tree,
                *(one for one in application.paths if not one.is_relative_to(application.tree)),
            )
    for _, additions in job.sides:
        yield from filter(None, map(listing.local_path, (*additions.needs.requirements, *additions.needs.pip_options)))


def arrived(job: Job, copies: Copies) -> Job:
    """The job on a worker, which has these copies of the paths that it could not see."""
    at_hand = {key: _moved_build(build, copies) for key, build in job.locator.at_hand.items()}
    sides = [Side(word, replace(one, needs=_moved_needs(one.needs, copies))) for word, one in job.sides]
    return job.on(replace(job.locator, at_hand=at_hand), sides)


def moved(path: Path, copies: Copies) -> Path:
    around = next((folder for folder in (path, *path.parents) if folder in copies), None)
    return copies[around] / path.relative_to(around) if around else path


def _is_each_hosts_own(word: str, locator: Locator) -> bool:
    """An existing Python cannot travel, and the driver need not have one at that path."""
    return locator.revisions.is_of_mxnet and (word == INSTALLED or bool(pythons.python_in(Path(word))))


def _folders_of(package: Path) -> Sequence[Path]:
    """A checkout that was built in place stays where it is, since its library may load from anywhere in it."""
    if library.built_outside(package):
        return ()
    is_installed = (package.parent / cache.MANIFEST).exists() or any(package.parent.glob("*.dist-info"))
    return [package.parent if is_installed else package]


def _moved_build(build: Build, copies: Copies) -> Build:
    if application := build.application:
        paths = tuple(moved(path, copies) for path in application.paths)
        needs = _moved_needs(application.needs, copies)
        build = replace(
            build, application=replace(application, tree=moved(application.tree, copies), paths=paths, needs=needs)
        )
    if build.package is None:
        return build
    return replace(build, python=environment.measuring_python(), package=moved(build.package, copies))


def _moved_needs(needs: Needs, copies: Copies) -> Needs:
    def moved_line(line: str) -> str:
        path = listing.local_path(line)
        return line.replace(path.as_uri(), moved(path, copies).as_uri()) if path else line

    requirements, options = (tuple(map(moved_line, lines)) for lines in (needs.requirements, needs.pip_options))
    return replace(needs, requirements=requirements, pip_options=options)
