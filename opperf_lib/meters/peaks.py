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

    explained_by: tuple[Clue, ...] = (Clue.BLOCKS_AT_PEAK, Clue.PRIMITIVES, Clue.FUNCTIONS_THAT_TOUCH_MEMORY)
    counts_generated_code = True

    def read(self, subject: Subject, call: Action) -> float:
        peak = ResidentPeak(subject)
        watching = process_tree.watching_memory() if subject.starts_processes else contextlib.nullcontext(lambda: 0)
        with watching as with_descendants:
            peak.start()
            call()
            own = peak.read()
        return max(with_descendants(), own)

    def floor(self, memory_floor: int) -> float:
        return max(memory_floor, _TOTAL_FLOOR)


class ResidentPeak:
    """The most by which this process's resident memory has outgrown its level at `start`."""

    def __init__(self, subject: Subject) -> None:
        if subject.device != "cpu":
            raise Unreadable("the total peak is read on the CPU only")
        subject.pay_one_off_costs()
        self.forget()

    def forget(self) -> None:
        """What has been freed no longer counts."""
        return_free_memory()  # or a call would reuse it unseen
        try:
            Path("/proc/self/clear_refs").write_text(_RESET_PEAK)
        except OSError as error:
            raise Unreadable(f"this kernel cannot reset a process's peak: {error.strerror}") from None

    def start(self) -> None:
        self._before = host.proc_figures("/proc/self/status")
        if not {"VmHWM", "VmRSS", "RssFile"} <= self._before.keys():
            raise Unreadable("this kernel does not tell a process's peak")

    def read(self) -> int:
        after = host.proc_figures("/proc/self/status")
        code_paged_in = after["RssFile"] - self._before["RssFile"]
        return max(0, after["VmHWM"] - self._before["VmRSS"] - code_paged_in)


def return_free_memory() -> None:
    libc = ctypes.CDLL(None)
    if hasattr(libc, "malloc_trim"):  # only glibc has it
        libc.malloc_trim(0)
