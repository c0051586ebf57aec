"""Reads packages as users name them: requirements, wheels, projects' folders, and pip's requirements files."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from opperf_lib.builds.packages.needs import CONTENT_MARK, Needs, is_mxnet, name_of, parsed
from opperf_lib.errors import BadInput
from opperf_lib.system import files

_COMMENT = re.compile(r"(^|\s)#.*")
_OF_ONE_REQUIREMENT = re.compile(r"\s+--(hash|config-settings|global-option)[= ].*")
_OPTION = re.compile(r"(--[\w-]+|-\w)[= ]?\s*(.*)")
_ADDRESS = re.compile(r"[\w+]+://\S+")
_EXTRAS = re.compile(r"\[[\w\s,.-]*\]$")
_ARCHIVES = (".whl", ".tar.gz", ".zip")
_LISTS = (".txt", ".in", ".lock")
_PIP_OPTIONS = (
    "-i", "--index-url", "--extra-index-url", "--no-index", "--pre", "--trusted-host", "--prefer-binary",
    "--only-binary", "--no-binary",
)  # fmt: skip
_LEFT_BY_A_BUILD = re.compile(r"\..*|build|dist|__pycache__|.*\.egg-info")


def read_words(words: Iterable[str], root: Path) -> Needs:
    """Each word is that of `--with`, or an entry of "packages". A relative path counts from `root`."""
    needs = Needs()
    for word in map(str.strip, words):
        if is_list(word, root):
            needs = needs.joined(read_file(root / Path(word).expanduser()).without_mxnet)
            continue
        line = _requirement(word, root)
        if is_mxnet(name_of(line)):
            raise BadInput(f'"{word}" is MXNet itself. Give it as the build, or for an application as --mxnet.')
        needs = needs.joined(Needs((line,)))
    return needs


def is_list(word: str, root: Path) -> bool:
    if _ADDRESS.search(word) or word.endswith(_ARCHIVES):
        return False
    return word.endswith(_LISTS) or (root / word).is_file()


def read_file(file: Path, project: Path | None = None, including: tuple[Path, ...] = ()) -> Needs:
    """A line that names the `project` itself, as `-e .` does, is passed over."""
    if file.resolve() in including:
        raise BadInput(f"{file} includes itself.")
    needs = Needs()
    for number, line in _lines(file):
        try:
            needs = needs.joined(_read_line(line, file.parent, project, (*including, file.resolve())))
        except BadInput as error:
            raise BadInput(f"{file}, line {number}: {error}") from None
    return needs


def local_path(line: str) -> Path | None:
    """Where the wheel or project of a requirement lies, if that is on this machine."""
    address = re.search(r"file://\S+", line)
    return Path(unquote(urlsplit(address[0]).path)) if address else None


def project_files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        at_top = Path(parent) == folder
        folders[:] = sorted(
            name for name in folders if not (_LEFT_BY_A_BUILD.fullmatch(name) if at_top else name == "__pycache__")
        )
        yield from (file for name in sorted(names) if (file := Path(parent, name)).is_file())


def _lines(file: Path) -> Iterator[tuple[int, str]]:
    begun = ""
    for number, text in enumerate([*files.read_text(file, files.MEGABYTE).split("\n"), ""], 1):
        begun += _COMMENT.sub("", text).rstrip()
        if begun.endswith("\\"):
            begun = begun.removesuffix("\\")
        elif line := _OF_ONE_REQUIREMENT.sub("", begun).strip():
            begun = ""
            yield number, line


def _read_line(line: str, folder: Path, project: Path | None, including: tuple[Path, ...]) -> Needs:
    option = _OPTION.fullmatch(line)
    flag, value = (option[1], option[2]) if option else (None, line)
    if flag in ("-r", "--requirement"):
        return read_file(folder / value, project, including)
    if flag in ("-c", "--constraint"):
        return Needs(constraints=read_file(folder / value, project, including).requirements)
    if flag in ("-f", "--find-links"):
        return Needs(
            pip_options=(f"--find-links {value if _ADDRESS.match(value) else (folder / value).resolve().as_uri()}",)
        )
    if flag in _PIP_OPTIONS:
        return Needs(pip_options=(line,))
    if flag == "--require-hashes":
        return Needs()
    if flag not in (None, "-e", "--editable"):
        raise BadInput(f"pip's option {flag} is not read here.")
    if project and value.startswith(".") and (folder / _EXTRAS.sub("", value)).resolve() == project.resolve():
        return Needs()
    return Needs((_requirement(value, folder),))


def _requirement(word: str, root: Path) -> str:
    requirement = None if word.endswith(_ARCHIVES) and " @" not in word else parsed(word)
    if local := local_path(word):
        return _of_local(local, word)
    if requirement:
        return str(requirement)
    if _ADDRESS.fullmatch(word):
        egg = re.search(r"[#&]egg=([\w.-]+)", word)
        name = egg[1] if egg else _wheel_name(urlsplit(word).path.rpartition("/")[2])
        return f"{name} @ {word}" if name else word
    if "/" in word or word.startswith(".") or word.endswith(_ARCHIVES):
        return _of_local(root / Path(word).expanduser(), word)
    raise BadInput(f'"{word[:80]}" is no requirement, wheel or requirements file. Write it like gluonnlp==0.10.0.')


def _of_local(path: Path, word: str) -> str:
    if not path.exists():
        raise BadInput(f"{word[:200]} does not exist.")
    digest = hashlib.sha256()
    if path.is_file():
        with path.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256")
    elif (path / "setup.py").exists() or (path / "pyproject.toml").exists():
        for file in project_files(path):
            digest.update(os.fsencode(file.relative_to(path)) + file.read_bytes())
    else:
        raise BadInput(f"{word} is no Python project: it has neither pyproject.toml nor setup.py.")
    address, name = f"{path.resolve().as_uri()}{CONTENT_MARK}{digest.hexdigest()}", _wheel_name(path.name)
    return f"{name} @ {address}" if name else address


def _wheel_name(file_name: str) -> str | None:
    try:
        return parse_wheel_filename(file_name)[0]
    except (InvalidWheelFilename, ValueError):
        return None
