"""Names the machine by its hardware."""

import functools
import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

from opperf_lib.builds import cache
from opperf_lib.records import Machine
from opperf_lib.system import host

_MODEL_FIELDS = ("vendor_id", "cpu family", "model", "model name", "CPU implementer", "CPU part")
_VECTOR_FLAGS = re.compile(r"avx\w*|amx\w*|fma|f16c|sve\w*|asimd\w*")


@functools.cache
def this_machine() -> Machine:
    memory = host.proc_bytes("/proc/meminfo", "MemTotal")
    return describe(Path("/proc/cpuinfo").read_text(), platform.machine(), os.cpu_count() or 1, memory, _gpus())


def describe(cpuinfo: str, arch: str, cores: int, memory: int, gpus: tuple[str, ...]) -> Machine:
    """Equal hardware gets one name, whatever its hostname, kernel or last few MB of memory."""
    fields = {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in cpuinfo.splitlines())}
    cpu = fields.get("model name", arch)
    flags = sorted(filter(_VECTOR_FLAGS.fullmatch, (fields.get("flags") or fields.get("Features", "")).split()))
    memory_gb = min(
        (2**power * step for power in range(14) for step in (1, 3)), key=lambda size: abs(size - memory / 2**30)
    )
    # Clouds give one model name to several generations, so the numbers and vector units count too.
    mark = cache.digest([fields.get(name) for name in _MODEL_FIELDS], flags, arch, cores, memory_gb, gpus)
    words = re.sub(r"\((r|tm)\)|\d+-core|processor|cpu|@.*", " ", cpu.lower())
    name = "-".join([*re.findall(r"[a-z0-9]+", words)[:4], f"{cores}c", mark[:6]])
    return Machine(name, cpu, arch, cores, memory_gb, gpus)


def _gpus() -> tuple[str, ...]:
    if not shutil.which("nvidia-smi"):
        return ()
    listing = subprocess.run(
        ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"], capture_output=True, text=True, check=False
    )
    return tuple(listing.stdout.strip().splitlines()) if listing.returncode == 0 else ()
