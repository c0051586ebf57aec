"""Reads asv's own `pythons` and `matrix` as the settings "python" and "packages"."""

from collections.abc import Mapping
from typing import Any

from opperf_lib.errors import BadInput

_TO_VARIANTS = 'Give each a variant under "opperf", as in "variants": {{"other": {{{}}}}}.'


def as_settings(asv: Mapping[str, Any], section: Mapping[str, Any]) -> dict[str, Any]:
    """The section of opperf, with what asv's keys add to it."""
    if asv.get("include"):
        raise BadInput('asv\'s "include" does not apply here. Use variants under "opperf".')
    found = dict(section)
    python = one_python(asv.get("pythons") or [], '"pythons"')
    if python and found.setdefault("python", python) != python:
        raise BadInput('asv\'s "pythons" and "python" under "opperf" disagree. Keep one of them.')
    if packages := _packages(asv.get("matrix") or {}):
        own = section.get("packages", [])
        found["packages"] = [*packages, *own] if isinstance(own, list) else own
    return found


def one_python(given: object, where: str) -> str | None:
    if not (isinstance(given, list) and all(isinstance(one, str) for one in given)):
        raise BadInput(f'asv\'s {where} must list versions as text, as in ["3.12"].')
    first, *others = dict.fromkeys(given or [None])
    if others:
        raise BadInput(f"asv's {where} names several Pythons. " + _TO_VARIANTS.format(f'"python": "{others[0]}"'))
    return None if first == "same" else first


def _packages(matrix: object) -> list[str]:
    if not isinstance(matrix, dict) or not isinstance(matrix.get("req", {}), dict):
        raise BadInput('asv\'s "matrix" must be an object, as in {"req": {"gluonnlp": ["0.10.0"]}}.')
    if matrix.get("env") or matrix.get("env_nobuild"):
        raise BadInput('the variables of asv\'s "matrix" do not apply here. Use "env" and variants under "opperf".')
    listed = {name: value for name, value in matrix.items() if name not in ("req", "env", "env_nobuild")}
    found = []
    for key, value in (listed | matrix.get("req", {})).items():
        name, versions = key.removeprefix("pip+"), value if isinstance(value, list) else [value]
        if not all(version is None or isinstance(version, str) for version in versions):
            raise BadInput(f'asv\'s "matrix" must give the version of {name} as text.')
        if len(versions) > 1:
            example = f'"packages": ["{_requirement(name, next(filter(None, reversed(versions)), ""))}"]'
            raise BadInput(f'asv\'s "matrix" names several versions of {name}. ' + _TO_VARIANTS.format(example))
        if versions != [None]:
            found.append(_requirement(name, "".join(versions)))
    return found


def _requirement(name: str, version: str) -> str:
    return f"{name}=={version}" if version[:1].isdigit() else f"{name}{version}"
