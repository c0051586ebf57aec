"""What a build, an application or a user asks of an environment."""

import contextlib
import re
from dataclasses import dataclass, replace
from functools import cached_property

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

# Parts of a name or a local version, such as 1.9.1+cu112.g1a2b3c4, that say what a wheel is and not when it came.
FLAVOUR_PART = re.compile(r"cpu|gpu|(cu|cuda|rocm)\d*(mkl)?|(no)?(mkl|mkldnn|dnnl|onednn)|openblas|native|debug")
CONTENT_MARK = "#sha256="  # ends the address of a local wheel or project

_SECRET = re.compile(r"(?:(?<=http://)|(?<=https://))[^/\s]*@|(?<=://)[^/\s:]*:[^/\s]*@|\?[^\s#]*")
_LOCAL_FOLDER = re.compile(rf"file://\S*/(?=[^/]+{CONTENT_MARK})")


@dataclass(frozen=True)
class Needs:
    requirements: tuple[str, ...] = ()  # as pip reads them; an address may lack a name
    constraints: tuple[str, ...] = ()
    pip_options: tuple[str, ...] = ()  # lines such as --extra-index-url URL
    python: str = ""  # such as >=3.12
    python_is_binding: bool = False  # pip would install the build on no other

    @cached_property
    def named(self) -> list[Requirement]:
        return [one for line in self.requirements if (one := parsed(line))]

    @property
    def identity(self) -> tuple[tuple[str, ...], ...]:
        """It is the same in any order, on any machine, and from any index."""
        return tuple(sorted(map(portable, self.requirements))), tuple(sorted(self.constraints))

    @property
    def without_mxnet(self) -> "Needs":
        def others(lines: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(line for line in lines if not is_mxnet(name_of(line)))

        return replace(self, requirements=others(self.requirements), constraints=others(self.constraints))

    def joined(self, other: "Needs") -> "Needs":
        """Both must hold."""
        return Needs(
            tuple(dict.fromkeys(self.requirements + other.requirements)),
            tuple(dict.fromkeys(self.constraints + other.constraints)),
            tuple(dict.fromkeys(self.pip_options + other.pip_options)),
            ",".join(filter(None, [self.python, other.python])),
            self.python_is_binding or other.python_is_binding,
        )

    def overruled_by(self, other: "Needs", *, only_if_exact: bool = False) -> "Needs":
        """Where both name a package, `other` decides its version."""
        taken = {name_of(str(one)) for one in other.named if is_exact(one) or not only_if_exact}
        requirements = tuple(_any_version(line) if name_of(line) in taken else line for line in self.requirements)
        constraints = tuple(line for line in self.constraints if name_of(line) not in taken)
        return replace(self, requirements=tuple(filter(None, requirements)), constraints=constraints).joined(other)


def parsed(line: str) -> Requirement | None:
    with contextlib.suppress(InvalidRequirement):
        return Requirement(line)
    return None


def name_of(line: str) -> str:
    return canonicalize_name(one.name) if (one := parsed(line)) else ""


def is_exact(requirement: Requirement) -> bool:
    return bool(requirement.url) or any(one.operator in ("==", "===") for one in requirement.specifier)


def applies(requirement: Requirement, python: str) -> bool:
    """Whether its marker holds on this machine, with a Python such as 3.12."""
    versions = {"python_version": python, "python_full_version": f"{python}.0", "extra": ""}
    return requirement.marker is None or requirement.marker.evaluate(versions)


def is_mxnet(distribution: str) -> bool:
    """mxnet-cu112 is a build of MXNet, and mxnet-model-server is not."""
    first, *parts = canonicalize_name(distribution).removeprefix("aws-").split("-")
    return first == "mxnet" and all(map(FLAVOUR_PART.fullmatch, parts))


def portable(line: str) -> str:
    """A local wheel or project is known by its name and content, wherever it lies."""
    return _LOCAL_FOLDER.sub("", line)


def without_secrets(line: str) -> str:
    """An address may hold a password or a token, before its host or in its query."""
    return _SECRET.sub("", line)


def label(line: str) -> str:
    """A requirement as a report shows it."""
    address, is_local, content = portable(line).partition(CONTENT_MARK)
    if is_local:
        return f"{address.rpartition(' ')[2].rpartition('/')[2]} {content[:6]}"
    return without_secrets(line).rpartition("/")[2] if "://" in line else line


def _any_version(line: str) -> str:
    """What is left of an overruled requirement: its extras, if it has any."""
    requirement = Requirement(line)
    return f"{requirement.name}[{','.join(sorted(requirement.extras))}]" if requirement.extras else ""
