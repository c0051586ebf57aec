"""The most memory that a pass needs above its inputs: in all, and from MXNet's allocator."""

import contextlib
import ctypes
from pathlib import Path

from opperf_lib.meters.meter import Action, Clue, Meter, Subject, Unreadable
from opperf_lib.system import host, process_tree

_TOTAL_FLOOR = 1_000_000  # a first call also makes threads, caches and compiled kernels
_RESET_PEAK = "5"


class AllocatorPeak(Meter):
    """This peak is exact and works on a GPU, but is blind to what oneDNN and the BLAS allocate themselves."""

    follows_threads = False
    explained_by = (Clue.BLOCKS_AT_PEAK, Clue.PRIMITIVES)

    def read(self, subject: Subject, call: Action) -> float:
        return subject.allocator_peak(call)

    def change(self, before: float, after: float) -> str:
        return f"takes {self.from_to(before, after)}, from MXNet's allocator"


class TotalPeak(Meter):
    """The growth of the process's resident memory, whoever allocated it, with that of any processes that it starts."""

    explained_by = (Clue.BLOCKS_AT_PEAK, Clue.PRIMITIVES, Clue.FUNCTIONS_THAT_TOUCH_MEMORY)

    def read(self, subject: Subject, call: Action) -> float:
        if subject.device != "cpu":
            raise Unreadable("the total peak is read on the CPU only")
        subject.pay_one_off_costs()
        return_free_memory()  # or the call would reuse it unseen
        try:
            Path("/proc/self/clear_refs").write_text(_RESET_PEAK)
        except OSError as error:
            raise Unreadable(f"this kernel cannot reset a process's peak: {error.strerror}") from None
        watching = process_tree.watching_memory() if subject.starts_processes else contextlib.nullcontext(lambda: 0)
        with watching as with_descendants:
            before = host.proc_figures("/proc/self/status")
            call()
            after = host.proc_figures("/proc/self/status")
        code_paged_in = after["RssFile"] - before["RssFile"]
        return max(with_descendants(), after["VmHWM"] - before["VmRSS"] - code_paged_in)

    def floor(self, memory_floor: int) -> float:
        return max(memory_floor, _TOTAL_FLOOR)


def return_free_memory() -> None:
    libc = ctypes.CDLL(None)
    if hasattr(libc, "malloc_trim"):  # only glibc has it
        libc.malloc_trim(0)
