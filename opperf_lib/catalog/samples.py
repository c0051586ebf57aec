"""Real values for a model's inputs, from the files that NumPy saves. Nothing in them is ever unpickled."""

import math
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opperf_lib.catalog.case import Shape, Tensor, shape_text
from opperf_lib.errors import BadInput
from opperf_lib.system import files
from opperf_lib.wording import some

MOST_BYTES = 2000 * files.MEGABYTE

_HOW_TO_SAVE = "Save an array of numbers with numpy.save or numpy.savez."


@dataclass(frozen=True)
class Samples:
    """The values of one input, and how they divide into batches."""

    file: Path = field(compare=False)
    member: str | None  # which array of a .npz
    axis: int  # the one that counts samples
    count: int
    in_a_batch: int

    @property
    def batches(self) -> int:
        return math.ceil(self.count / self.in_a_batch)

    def own_in(self, batch: int) -> int:
        """How many samples this batch adds. The last one is filled up with the first samples again."""
        return min(self.in_a_batch, self.count - batch * self.in_a_batch)

    def batch(self, values: NDArray[Any], number: int, shape: Shape) -> NDArray[Any]:
        if self.batches == 1:
            return values.reshape(shape)
        positions = (np.arange(self.in_a_batch) + number * self.in_a_batch) % self.count
        return np.moveaxis(np.moveaxis(values, self.axis, 0)[positions], 0, self.axis)


def parse_files(texts: Iterable[str]) -> dict[str, Path]:
    named = {}
    for text in texts:
        name, equals, file = text.partition("=")
        if not (equals and name.strip() and file.strip()):
            raise BadInput(f'no input in "{text[:100]}": write it as data=images.npy.')
        named[name.strip()] = Path(file.strip()).expanduser()
    return named


def read(named: Mapping[str, Path], shapes: Mapping[str, Tensor]) -> tuple[dict[str, Tensor], dict[str, Samples]]:
    """Every input's tensor, and the samples of those that have a file. `shapes` may ask for smaller batches."""
    tensors, samples = dict(shapes), {}
    for name, file in named.items():
        member = _member(file, name)
        whole = _checked(load(file, member), file)
        tensor = tensors.setdefault(name, Tensor(whole))
        samples[name] = Samples(file.absolute(), member, *_division(name, file, whole, tensor))
    divided = {name: (one.count, one.in_a_batch) for name, one in samples.items() if one.batches > 1}
    if len(set(divided.values())) > 1:
        told = "; ".join(f'"{name}" has {count} in batches of {size}' for name, (count, size) in divided.items())
        raise BadInput(f"the inputs' samples must pair up, and {told}.")
    return tensors, samples


def load(file: Path, member: str | None) -> NDArray[Any]:
    try:
        if member is None:
            return np.lib.format.open_memmap(file, mode="r")
        with np.load(file, allow_pickle=False) as archive:
            return np.asarray(archive[member])
    except OSError as error:
        raise BadInput(f"{file}: {error.strerror or error}.") from None
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile) as error:
        why = "it is damaged, it is not NumPy's, or it holds pickled objects, which opperf never loads"
        raise BadInput(f"{file}: {why} ({str(error)[:100].rstrip('.')}). {_HOW_TO_SAVE}") from None


def _member(file: Path, name: str) -> str | None:
    """The array of an archive that has the input's name, or its only one."""
    if not file.is_file():
        raise BadInput(f"{file}: no such file.")
    with file.open("rb") as stream:
        is_archive = stream.read(2) == b"PK" and zipfile.is_zipfile(stream)
    if not is_archive:
        _check_size(file, file.stat().st_size)
        return None
    with zipfile.ZipFile(file) as archive:
        sizes = {one.filename.removesuffix(".npy"): one.file_size for one in archive.infolist()}
    if name not in sizes and len(sizes) != 1:
        raise BadInput(
            f'{file}: it has no array "{name}", but {some(sizes) or "nothing"}. Name one so, or save it alone.'
        )
    member = name if name in sizes else next(iter(sizes))
    _check_size(file, sizes[member])
    return member


def _check_size(file: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise BadInput(f"{file}: larger than the limit of {MOST_BYTES // files.MEGABYTE:,} MB.")


def _checked(values: NDArray[Any], file: Path) -> Shape:
    if values.dtype.kind not in "biuf":
        raise BadInput(f"{file}: it holds {values.dtype}, not real numbers. {_HOW_TO_SAVE}")
    if not values.size:
        raise BadInput(f"{file}: its array is empty.")
    if not (np.isfinite(values.min()) and np.isfinite(values.max())):
        raise BadInput(f"{file}: it holds NaN or infinity, on which a time would describe no real use.")
    return values.shape or (1,)


def _division(name: str, file: Path, whole: Shape, tensor: Tensor) -> tuple[int, int, int]:
    """The axis of the samples, their number, and the number in a batch."""
    if tensor.smallest:
        raise BadInput(f'"{name}" has real values, so no side of its shape can be a range.')
    batch = tensor.shape
    if batch in (whole, (1, *whole)):
        return 0, batch[0], batch[0]
    differing = [axis for axis, sides in enumerate(zip(whole, batch, strict=False)) if sides[0] != sides[1]]
    if len(whole) != len(batch) or len(differing) > 1 or batch[differing[0]] > whole[differing[0]]:
        raise BadInput(
            f'{file} holds {shape_text(whole)}, which gives "{name}" no batches of {shape_text(batch)}. '
            "Give a shape that is smaller in one side alone, or none."
        )
    return differing[0], whole[differing[0]], batch[differing[0]]
