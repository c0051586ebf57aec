"""Has pip choose the versions of packages, and install them over a Python that stays as it is."""

import json
import re
import shutil
import tempfile
import time
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from opperf_lib.builds import cache, environment, tools
from opperf_lib.builds.packages import listing
from opperf_lib.builds.packages.needs import Needs, applies, is_mxnet, label, name_of, parsed, portable, without_secrets
from opperf_lib.builds.packages.pins import Pins, Resolution
from opperf_lib.builds.packages.pythons import Interpreter
from opperf_lib.errors import BuildPostponed, CannotMeasure
from opperf_lib.wording import some

_OVERRULED = re.compile(r"The user requested \(constraint\) ([\w.-]+)")
_WANTED = re.compile(r"(?:depends on|satisfies the requirement) ((?:aws-)?mxnet[^\s;]*)")
_CONFLICT = re.compile(r"^\s+(\S+ \S+ depends on .*|The user requested .*)", re.MULTILINE)
_ANY_VERSION = "9999"
# A local version outranks the index's own, so pip takes these and fetches no MXNet.
_MXNET_VERSIONS = ("1.4.1", "1.5.1.post0", "1.6.0", "1.7.0.post2", "1.8.0.post0", "1.9.1", _ANY_VERSION)


def is_met(needs: Needs, present: dict[str, str], python: str) -> bool:
    """Whether the packages that are `present` leave nothing to install."""

    def is_present(line: str) -> bool:
        one = parsed(line)
        if one is None or not applies(one, python):
            return one is not None
        version = present.get(name_of(line))
        return bool(version and not (one.url or one.extras) and one.specifier.contains(version, prereleases=True))

    constraining = (line for line in needs.constraints if name_of(line) in present)
    return all(map(is_present, (*needs.requirements, *constraining)))


def resolve(base: Interpreter, needs: Needs, numpys: list[str], pins: Pins, name: str) -> Resolution:
    """`numpys` are the bounds on numpy to try first. Next comes whatever `pins` has met before."""
    key = cache.digest(base.minor, needs.identity, numpys)
    if resolution := pins.find(key):
        return resolution
    with cache.hold(cache.root() / "installations" / f".{key}.lock", "resolving packages"):
        if not (resolution := pins.find(key)):
            cache.log.info("Resolving %s for %s", some(map(label, needs.requirements)), name)
            resolution = _resolved(base, needs, numpys, pins, name, key)
            pins.keep(resolution)
    return resolution


def installed(base: Interpreter, needs: Needs, resolution: Resolution, name: str) -> Path:
    """The Python of a virtual environment that holds these packages, and sees those of `base` behind them."""
    addresses = [line for line in needs.requirements if "://" in line and not re.search(r"\bgit\+", line)]
    wanted = [f"{one}=={version}" for one, version in resolution.versions.items()]
    wanted += [*(f"{one} @ {address}" for one, address in resolution.commits.items()), *addresses]
    if not wanted:
        return base.path

    def install(folder: Path) -> None:
        cache.log.info("Installing %s for %s", some(map(label, wanted)), name)
        if refusal := environment.make_empty(base.path, folder):
            raise CannotMeasure(f"could not make an environment for {name}.\n{refusal}")
        with tempfile.TemporaryDirectory() as scratch:
            listed = _write(Path(scratch, "wanted.txt"), [*needs.pip_options, *_with_copies(wanted, Path(scratch))])
            if said := pip_refusal(folder / "bin" / "python", ["install", "--no-deps", "--requirement", listed]):
                raise BuildPostponed(f"could not install the packages of {name}. {advice_on(said)}")
        behind = "".join(f"import site; site.addsitedir({str(site)!r})\n" for site in base.sites)
        (folder / "lib" / f"python{base.minor}" / "site-packages" / "~base.pth").write_text(behind)

    key = cache.digest(base, base.path.resolve(), sorted(map(portable, wanted)))
    return environment.cached("installations", key, install)


def pip_refusal(python: Path, arguments: list[str | Path]) -> str | None:
    """All that pip said, if it failed. It must not count what the user's PYTHONPATH holds as installed."""
    with tempfile.TemporaryDirectory() as scratch:
        log_file = Path(scratch, "log")
        if tools.run_logged(environment.pip_command(python, arguments), log_file, {"PYTHONPATH": "", "PIP_USER": "0"}):
            return None
        said = log_file.read_text(errors="replace")
    if "No space left" in said:
        raise CannotMeasure(f"the disk is full: free some space, or move the cache ({cache.root()}) with OPPERF_CACHE.")
    return said or "pip printed nothing"


def advice_on(said: str) -> str:
    if conflicts := _CONFLICT.findall(said):
        return f"They conflict: {some((line.replace('The user requested', 'asked for is') for line in conflicts), 6)}."
    advice = "pip said:"
    if "from versions: none" in said or "Retrying" in said:
        advice = "Check the name. Check the network and pip's index settings (`pip config list`)."
    elif "from versions: " in said:
        advice = "pip finds no wheel of that version for this machine."
    last = said.strip().splitlines()[-12 if advice == "pip said:" else -3 :]
    return "\n    ".join([advice, *(line[:300] for line in last if line.strip())])


def _resolved(base: Interpreter, needs: Needs, numpys: list[str], pins: Pins, name: str, key: str) -> Resolution:
    asked: dict[str, str] = {}
    for one in filter(None, map(parsed, (*needs.requirements, *needs.constraints))):
        if applies(one, base.minor):
            asked[name_of(one.name)] = str(one.specifier & asked.get(name_of(one.name), ""))
    preferred = {one: [f"=={at}" for at in every] for one, every in pins.preferences(base.minor, asked).items()}
    allowed = SpecifierSet(asked.get("numpy", ""))
    usual = [bound for bound in numpys[:1] if not bound.startswith("==") or bound[2:] in allowed]
    preferred["numpy"] = [*usual, *preferred.get("numpy", ()), *numpys[1:]]
    for one in needs.named:
        if one.url:
            preferred.pop(name_of(one.name), None)
    report = _ask_pip(base, needs, preferred, name)
    chosen = {
        canonicalize_name(one["metadata"]["name"]): one for one in report if not is_mxnet(one["metadata"]["name"])
    }
    return Resolution(
        key=key,
        python=base.minor,
        resolved_at=time.time(),
        asked=asked,
        versions={package: one["metadata"]["version"] for package, one in chosen.items() if not one["is_direct"]},
        commits={package: address for package, one in chosen.items() if (address := _lasting_address(one))},
        about_numpy=some(_against_the_usual_numpy(needs, chosen.values())) or None,
    )


def _ask_pip(base: Interpreter, needs: Needs, preferred: dict[str, list[str]], name: str) -> list[Any]:
    """pip knows no preferences, so each is a constraint until pip names it in a conflict."""
    with tempfile.TemporaryDirectory() as folder:
        scratch, report = Path(folder), Path(folder, "report.json")
        for version in _MXNET_VERSIONS:
            _stand_in("mxnet", version, scratch)
        wanted = _write(scratch / "wanted.txt", [*needs.pip_options, *_with_copies(needs.requirements, scratch)])
        while True:
            bounds = [*needs.constraints, *(f"{one}{every[0]}" for one, every in preferred.items() if every)]
            options: list[str | Path] = ["--dry-run", "--prefer-binary", "--find-links", scratch, "--report", report]
            options += ["--requirement", wanted, "--constraint", _write(scratch / "bounds.txt", bounds)]
            if not (said := pip_refusal(base.path, ["install", *options])):
                return list(json.loads(report.read_bytes())["install"])
            overruled = [one for one in set(map(canonicalize_name, _OVERRULED.findall(said))) if preferred.get(one)]
            for one in overruled:
                preferred[one].pop(0)
            added = [_stand_in(*one, scratch) for one in _mxnets_wanted(said)]
            if not (overruled or any(added)):
                raise BuildPostponed(f"could not resolve the packages of {name}. {advice_on(said)}")


def _mxnets_wanted(said: str) -> Iterator[tuple[str, str]]:
    """A package may ask for a build that no index has, such as a fork's."""
    for one in filter(None, map(parsed, _WANTED.findall(said))):
        versions = [_ANY_VERSION, *(bound.version.removesuffix(".*") for bound in one.specifier), "0"]
        if is_mxnet(one.name) and (version := next(iter(one.specifier.filter(versions, prereleases=True)), None)):
            yield one.name, str(version)


def _stand_in(name: str, version: str, folder: Path) -> bool:
    """Writes an empty wheel, which meets a package's need of MXNet while pip resolves. Returns whether it is new."""
    version = version if "+" in version else f"{version}+build"
    stem = f"{name.replace('-', '_')}-{version}"
    if (file := folder / f"{stem}-py3-none-any.whl").exists():
        return False
    with zipfile.ZipFile(file, "w") as wheel:
        wheel.writestr(f"{stem}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        wheel.writestr(f"{stem}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    return True


def _lasting_address(chosen: dict[str, Any]) -> str | None:
    """The address of a package from a repository, at its commit, or of one that another package names by address."""
    source = chosen["download_info"]
    if vcs := source.get("vcs_info"):
        within = f"#subdirectory={source['subdirectory']}" if "subdirectory" in source else ""
        return f"{vcs['vcs']}+{without_secrets(source['url'])}@{vcs['commit_id']}{within}"
    return without_secrets(source["url"]) if chosen["is_direct"] and not chosen["requested"] else None


def _against_the_usual_numpy(needs: Needs, chosen: Iterable[dict[str, Any]]) -> Iterator[str]:
    def rules_it_out(one: Requirement | None) -> bool:
        if one is None or one.name.lower() != "numpy":
            return False
        return applies(one, environment.PYTHON) and environment.NUMPY not in one.specifier

    yield from (f"numpy{one.specifier} was asked for" for one in needs.named if rules_it_out(one))
    for about in (one["metadata"] for one in chosen):
        for one in filter(None, map(parsed, about.get("requires_dist", ()))):
            if rules_it_out(one):
                yield f"{about['name']} {about['version']} needs numpy{one.specifier}"


def _with_copies(lines: Iterable[str], scratch: Path) -> Iterator[str]:
    """pip builds a project where it lies, and would leave its files in the user's folder."""
    for number, line in enumerate(lines):
        if (folder := listing.local_path(line)) and folder.is_dir():
            copy = scratch / str(number) / folder.name
            for file in listing.project_files(folder):
                (copy / file.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, copy / file.relative_to(folder))
            yield copy.as_uri()
        else:
            yield line


def _write(file: Path, lines: Iterable[str]) -> Path:
    file.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return file
