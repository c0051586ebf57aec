import pickle

import numpy as np
import pytest

from opperf_lib.catalog import modelfile, samples
from opperf_lib.errors import BadInput

pytestmark = pytest.mark.no_mxnet

VALUES = np.arange(30.0).reshape(5, 6)


def batches(file, *shapes):
    tensors, real = samples.read({"data": file}, modelfile.parse_inputs(shapes))
    one = real["data"]
    values = samples.load(one.file, one.member)
    return [one.batch(values, number, tensors["data"].shape).tolist() for number in range(one.batches)]


@pytest.mark.parametrize(
    "save",
    [
        lambda file: np.save(file, VALUES),
        lambda file: np.save(file, np.asfortranarray(VALUES.astype(">u2"))),
        lambda file: np.savez(file, VALUES),
        lambda file: np.savez_compressed(file, labels=np.ones(5), data=VALUES),
    ],
)
def test_a_file_is_one_batch_however_numpy_saved_it(tmp_path, save):
    with (tmp_path / "x").open("wb") as file:
        save(file)
    assert batches(tmp_path / "x") == [VALUES.tolist()]


def test_a_smaller_shape_takes_the_samples_in_turn_along_the_side_that_differs(tmp_path):
    np.save(file := tmp_path / "x.npy", VALUES)
    assert batches(file, "data=2,6") == [VALUES[rows].tolist() for rows in ([0, 1], [2, 3], [4, 0])]
    assert batches(file, "data=5,3") == [VALUES[:, :3].tolist(), VALUES[:, 3:].tolist()]
    assert batches(file, "data=1,5,6") == [[VALUES.tolist()]]
    for shape in ("data=6,6", "data=2,3", "data=30"):
        with pytest.raises(BadInput, match="holds 5x6"):
            batches(file, shape)


class Trap:
    def __init__(self, mark):
        self.mark = mark

    def __reduce__(self):
        return self.mark.touch, ()


def test_nothing_is_ever_unpickled(tmp_path):
    trap = np.array([Trap(tmp_path / "sprung")])
    np.save(tmp_path / "a.npy", trap)
    np.savez(tmp_path / "b.npz", trap)
    (tmp_path / "c.npy").write_bytes(pickle.dumps(trap))
    for name in ("a.npy", "b.npz", "c.npy"):
        with pytest.raises(BadInput, match="pickled"):
            batches(tmp_path / name)
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(("values", "cause"), [([1, np.nan], "NaN"), (["a"], "not real numbers"), ([], "empty")])
def test_values_that_no_model_takes_are_refused(tmp_path, values, cause):
    np.save(tmp_path / "x.npy", np.array(values))
    with pytest.raises(BadInput, match=cause):
        batches(tmp_path / "x.npy")
