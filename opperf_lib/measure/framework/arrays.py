"""Indexing an array, and moving it to and from numpy and files."""

import os

import mxnet as mx
import numpy as np


def _matrix() -> np.ndarray:
    return np.random.default_rng(0).random((512, 512), dtype=np.float32)


class Indexing:
    """An array is indexed by a number, by slices and by an array of positions."""

    def setup(self) -> None:
        self.array = mx.nd.array(_matrix())
        self.positions = mx.nd.array(np.arange(0, 512, 16), dtype="int32")
        self.rows = mx.nd.array(_matrix()[:32])

    def time_index(self) -> None:
        self.array[7]
        self.array[64:128, 64:128]
        self.array[self.positions]

    def time_assign(self) -> None:
        self.array[7] = 1
        self.array[64:96, :] = self.rows
        self.array[self.positions] = self.rows


class Copying:
    def setup(self) -> None:
        self.values = _matrix()
        self.array = mx.nd.array(self.values)

    def time_asnumpy(self) -> None:
        self.array.asnumpy()

    def time_from_numpy(self) -> None:
        mx.nd.array(self.values)


class Files:
    """The file is in memory, so that the time is MXNet's and not a disk's."""

    def setup(self) -> None:
        self.descriptor = os.memfd_create("arrays")
        self.file = f"/proc/self/fd/{self.descriptor}"
        self.arrays = {f"weight{number}": mx.nd.array(rows) for number, rows in enumerate(np.split(_matrix(), 16))}
        mx.nd.save(self.file, self.arrays)

    def teardown(self) -> None:
        os.close(self.descriptor)

    def time_save(self) -> None:
        mx.nd.save(self.file, self.arrays)

    def time_load(self) -> None:
        mx.nd.load(self.file)
