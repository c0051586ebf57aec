"""How images reach a network: decoded one by one, read from a record file, and batched by worker processes."""

import tempfile
from pathlib import Path
from typing import Any

import mxnet as mx
import numpy as np
from mxnet import gluon

from opperf_lib.measure import jpeg

_IMAGES, _BATCH, _DISTINCT = 32, 8, 4


class Decoding:
    def setup(self) -> None:
        self.file = jpeg.picture(256, seed=0)

    def time_imdecode(self) -> None:
        mx.image.imdecode(self.file)


class Records:
    def setup(self) -> None:
        self.folder = tempfile.TemporaryDirectory()
        file, pictures = str(Path(self.folder.name, "images.rec")), [jpeg.picture(96, n) for n in range(_DISTINCT)]
        records = mx.recordio.MXRecordIO(file, "w")
        for number in range(_IMAGES):
            records.write(mx.recordio.pack(mx.recordio.IRHeader(0, number, number, 0), pictures[number % _DISTINCT]))
        records.close()
        self.batches = mx.io.ImageRecordIter(
            path_imgrec=file,
            data_shape=(3, 64, 64),
            batch_size=_BATCH,
            rand_mirror=True,
            random_resized_crop=True,
            min_random_area=0.5,
            brightness=0.2,
            mean_r=128,
            mean_g=128,
            mean_b=128,
            preprocess_threads=1,
            verbose=False,
        )
        self._read_to_the_end()

    def teardown(self) -> None:
        del self.batches
        self.folder.cleanup()

    def time_epoch(self) -> None:
        """The reset comes first, or its thread would read ahead outside the timed call."""
        self.batches.reset()
        self._read_to_the_end()

    def _read_to_the_end(self) -> None:
        for batch in self.batches:
            batch.data[0].wait_to_read()


class Workers:
    def setup(self) -> None:
        images = np.random.default_rng(0).integers(256, size=(_IMAGES, 64, 64, 3), dtype=np.uint8)
        samples = gluon.data.ArrayDataset(images, np.arange(_IMAGES, dtype=np.float32)).transform_first(_scaled)
        self.loader = gluon.data.DataLoader(samples, _BATCH, num_workers=2)

    def teardown(self) -> None:
        del self.loader

    def time_epoch(self) -> None:
        for images, _ in self.loader:
            images.wait_to_read()


def _scaled(image: Any) -> Any:
    return image.transpose(2, 0, 1).astype(np.float32) / 255
