"""The MXNet releases that have wheels."""

import platform
from dataclasses import dataclass
from pathlib import Path

from opperf_lib.builds import cache, environment
from opperf_lib.builds.build import Build
from opperf_lib.errors import CannotMeasure


@dataclass(frozen=True)
class Release:
    tag: str
    wheel: str
    built: str


RELEASES = {
    release.tag: release
    for release in (
        Release("1.4.1", "1.4.1", "2019-05-14"),
        Release("1.5.1", "1.5.1.post0", "2019-10-01"),
        Release("1.6.0", "1.6.0", "2020-02-21"),
        Release("1.7.0", "1.7.0.post2", "2020-08-28"),
        Release("1.8.0", "1.8.0.post0", "2021-03-25"),
        Release("1.9.0", "1.9.0", "2021-12-18"),
        Release("1.9.1", "1.9.1", "2022-05-17"),
        Release("2.0.0b1", "2.0.0b1", "2022-03-25"),
    )
}


def release_build(tag: str) -> Build:
    check_platform(platform.system(), platform.machine())
    python, wanted = environment.measuring_python(), f"mxnet=={RELEASES[tag].wheel}"

    def fetch(folder: Path) -> None:
        cache.log.info("Fetching MXNet %s", tag)
        environment.install_alone(python, wanted, folder, f"fetch MXNet {tag}")

    return Build(tag, python, cache.entry("releases", tag, fetch) / "mxnet")


def check_platform(system: str, processor: str) -> None:
    if (system, processor) != ("Linux", "x86_64"):
        raise CannotMeasure(
            f"MXNet's releases have no full set of wheels for {system} on {processor}. Use Linux on "
            "x86-64, or on another Linux measure your own build: a wheel, a folder, `installed`, "
            "or a revision with --repo."
        )
