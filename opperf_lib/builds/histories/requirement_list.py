"""The pip requirements in a file, one to a line, in the order of the lines."""

import logging
import re
import time
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from opperf_lib.builds import requirements, wheels
from opperf_lib.builds.build import Build
from opperf_lib.builds.histories.base import PassedOver
from opperf_lib.builds.histories.of_wheels import KnownWheel, WheelHistory
from opperf_lib.builds.wheels import Wheel
from opperf_lib.errors import BadInput, BuildFailed, CannotMeasure, OpperfError
from opperf_lib.system import files

log = logging.getLogger(__name__)

_COMMENT = re.compile(r"(^|\s)#.*")


class RequirementList(WheelHistory):
    @property
    def series_name(self) -> str:
        return "requirements"

    @property
    def passed_over(self) -> list[PassedOver]:
        last_wheel = max(at for at, one in enumerate(self._lines.values()) if isinstance(one, KnownWheel))
        lines = enumerate(self._lines.items())
        return [PassedOver(line, str(one), at > last_wheel) for at, (line, one) in lines if isinstance(one, Exception)]

    def _list_wheels(self) -> list[KnownWheel]:
        return [one for one in self._lines.values() if isinstance(one, KnownWheel)]

    @cached_property
    def _lines(self) -> dict[str, KnownWheel | OpperfError]:
        """A line is fetched when it is first seen, and stands for that wheel from then on."""
        remembered = {known.origin: known for known in self._remembered()}
        found: dict[str, KnownWheel | OpperfError] = {}
        for line in read_requirements(self.root / Path(self.location).expanduser()):
            try:
                found[line] = remembered.get(line) or self._fetch(line)
            except (BadInput, CannotMeasure) as error:
                found[line] = error
        errors = [one for one in found.values() if isinstance(one, OpperfError)]
        if len(errors) == len(found):
            raise errors[0]
        for refusal in errors:
            log.warning("Passed over a line: %s", refusal)
        return found

    def build_for(self, python: str | None, commit: str, name: str | None = None) -> Build:
        known = self._by_commit[commit]
        if python is None or python in known.wheel.usable_pythons:
            return self.build(commit, name)
        return replace(requirements.requirement_build(known.origin, python), name=name or self._name_in_history(commit))

    def _name_of(self, wheel: Wheel) -> str:
        return f"{wheel.distribution}=={wheel.version}"

    def _file_of(self, known: KnownWheel) -> Path:
        file = requirements.download(known.origin)
        if wheels.read_wheel(file).content != known.wheel.content:
            raise BuildFailed(f"{known.origin} now gives another wheel than the one that was measured under that name.")
        return file

    def _fetch(self, line: str) -> KnownWheel:
        known = KnownWheel(wheel=wheels.read_wheel(requirements.download(line)), origin=line, first_seen=time.time())
        self._remember(known)
        return known


def read_requirements(file: Path) -> list[str]:
    found = []
    for number, text in enumerate(files.read_text(file, files.MEGABYTE).split("\n"), 1):
        if not (line := _COMMENT.sub("", text).strip()):
            continue
        if line.startswith("-"):
            raise BadInput(f"{file}, line {number}: pip's options are not read here. Set them with `pip config`.")
        if not (requirements.is_requirement(line) and (requirements.is_pinned(line) or requirements.is_address(line))):
            raise BadInput(
                f'{file}, line {number}: "{line[:80]}" does not name one build. Write it like mxnet==1.9.1, '
                "or give a wheel's address."
            )
        found.append(line)
    if not found:
        raise BadInput(f"{file} lists no requirement. Write one to a line, oldest first, like mxnet==1.9.1.")
    return list(dict.fromkeys(found))
