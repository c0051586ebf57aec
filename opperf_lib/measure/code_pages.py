"""Gives a process its own luck with the physical pages that hold MXNet's code.

All processes of a build run the one copy in the page cache. Where that happens to lie has made
two copies of one library differ by 6% in an operator, and no number of pairs would average it out.
"""

import contextlib
import ctypes
import mmap
import re
from pathlib import Path

import numpy as np

from opperf_lib.measure import registry

_CODE = re.compile(r"^(\w+)-(\w+) r-xp \S+ \S+ \d+ +(/.*)$", re.MULTILINE)
_ENTRY_BYTES = 8  # of a page in the page map
_PRESENT_IN_A_FILE = np.uint64(1 << 63 | 1 << 61)
_RUNNABLE = mmap.PROT_READ | mmap.PROT_EXEC


def copy_those_in_use() -> None:
    """Copies the pages of the library and of those beside it. Where the system forbids it, they stay shared."""
    folder = registry.library_path().parent
    with contextlib.suppress(OSError):
        for start, end, file in _CODE.findall(Path("/proc/self/maps").read_text(errors="surrogateescape")):
            if Path(file).parent == folder:
                _copy_on_write(int(start, 16), int(end, 16) - int(start, 16))


def _copy_on_write(start: int, size: int) -> None:
    pages = size // mmap.PAGESIZE
    with Path("/proc/self/pagemap").open("rb") as page_map:
        page_map.seek(start // mmap.PAGESIZE * _ENTRY_BYTES)
        entries = np.frombuffer(page_map.read(pages * _ENTRY_BYTES), np.uint64)
    in_use = np.flatnonzero(entries & _PRESENT_IN_A_FILE == _PRESENT_IN_A_FILE) * mmap.PAGESIZE
    protect, span = ctypes.CDLL(None).mprotect, (ctypes.c_void_p(start), ctypes.c_size_t(size))
    if protect(*span, _RUNNABLE | mmap.PROT_WRITE) == 0:
        code = np.ctypeslib.as_array(ctypes.cast(start, ctypes.POINTER(ctypes.c_uint8)), (size,))
        code[in_use] = code[in_use]
        protect(*span, _RUNNABLE)
