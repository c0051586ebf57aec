import subprocess
import sys

_FORKS = """
import ctypes, os
from opperf_lib.measure import heap

malloc = ctypes.CDLL(None).malloc
malloc.restype = ctypes.c_size_t
heap.fill_holes()
for _ in range(12):
    if not os.fork():
        with heap.shifted_at_random():
            print(malloc(100_000) % 4096, flush=True)
        os._exit(0)
    os.wait()
"""


def test_forks_of_one_worker_place_an_array_at_different_offsets():
    offsets = subprocess.check_output([sys.executable, "-c", _FORKS], text=True).split()
    assert len(set(offsets)) > 4
