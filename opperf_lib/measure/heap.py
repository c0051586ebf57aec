"""Keeps a forked process from page-faulting its way through its parent's heap.

An import leaves thousands of small free chunks. In a fork, each one that malloc reuses lies on a
page that must first be copied: 40 faults in every call, for dozens of calls. With the holes
filled beforehand, a fork allocates from fresh pages, and its faults end after the first call.
"""

import contextlib
import ctypes
import random
from collections.abc import Iterator

from opperf_lib.system import host, process_tree

_CHUNK_SIZES = (65536, 4096, 512, 128, 56, 24)
_MOST_CHUNKS = 100_000


def fork() -> int:
    """opperf's own way to fork. It is no at-fork hook, which would reach the forks of measured code too."""
    fill_holes()
    return process_tree.fork()


def fill_holes() -> None:
    libc = ctypes.CDLL(None)
    if not hasattr(libc, "mallinfo"):  # not glibc
        return
    libc.mallinfo.restype = host.MallocInfo
    libc.sbrk.restype = libc.malloc.restype = ctypes.c_size_t
    top = libc.sbrk(ctypes.c_ssize_t(0)) - libc.mallinfo().free_at_top
    for size in _CHUNK_SIZES:
        for _ in range(_MOST_CHUNKS):
            if (address := libc.malloc(ctypes.c_size_t(size))) >= top:
                libc.free(ctypes.c_void_p(address))
                break


@contextlib.contextmanager
def shifted_at_random() -> Iterator[None]:
    """Gives what is allocated meanwhile its own luck with addresses.

    Every worker of a build would otherwise place its arrays alike, by accidents such as the length
    of a path. That is worth up to 9% in softmax, and no number of pairs would average it out.
    """
    chance, libc = random.SystemRandom(), ctypes.CDLL(None)
    libc.malloc.restype = ctypes.c_void_p
    sizes = [chance.randrange(16, 4096) for _ in range(chance.randrange(64))]
    sizes.append(2**21 + chance.randrange(2**16))  # larger than the holes that an import leaves, and never touched
    padding = [ctypes.c_void_p(libc.malloc(size)) for size in sizes]
    try:
        yield
    finally:
        for block in padding:
            libc.free(block)
