"""Reads oneDNN's verbose log, in the forms that it has had from MKL-DNN 0.x to oneDNN 3."""

import re

from opperf_lib.protocol.probes import Event

_PRIMITIVE = re.compile(
    r"^\w+_verbose,(?:v\d+,)?(?:[\d.]+,)?(?:primitive,)?(?P<step>exec|create)(?::\w+)?,(?:cpu,|gpu,)?"
    r"(?P<primitive>\w+),(?P<implementation>[^,]*),(?P<direction>[^,]*),(?P<tensors>[^,]*),.*,(?P<ms>[\d.e+-]+)$",
    re.MULTILINE,
)
_VERSION = re.compile(r"^\w+_verbose,(?:v\d+,)?info,[\w() -]+ v(\d[\d.]*)", re.MULTILINE)
_LAYOUT = re.compile(r":blocked:(\w+)|^\w+:(\w+)$")
_OUTPUT = re.compile(r"(dst|dst_[a-z]+\d+|fdst|out):")
_REVISION = re.compile(r"_v\d+$")  # `pooling` became `pooling_v2`, and then `pooling` again


def primitives(log: bytes) -> tuple[Event, ...]:
    return tuple(map(_event, _PRIMITIVE.finditer(log.decode(errors="replace"))))


def version(log: bytes) -> str:
    match = _VERSION.search(log.decode(errors="replace"))
    return match[1] if match else ""


def _event(line: re.Match[str]) -> Event:
    name = _REVISION.sub("", line["primitive"])
    if line["direction"].startswith("backward"):
        name += f" {line['direction']}"
    if line["step"] == "create":
        name += " set-up"
    tensors = line["tensors"].split()
    ends = [*tensors[:1], *(tensor for tensor in tensors if _OUTPUT.match(tensor))]
    layout = " to ".join(dict.fromkeys(match[1] or match[2] for end in ends if (match := _LAYOUT.search(end))))
    detail = line["implementation"] + (f" on layout {layout}" if layout else "")
    return Event(name, float(line["ms"]) / 1000, detail)
