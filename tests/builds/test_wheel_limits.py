import tracemalloc
import zipfile

import pytest

from opperf_lib.builds import wheel_limits
from opperf_lib.builds.wheels import read_wheel
from opperf_lib.errors import BadInput


def wheel(folder, files, claimed=None):
    """`claimed` gives the sizes that the table of contents states, in place of the true ones."""
    path = folder / "mxnet-1.0-py3-none-any.whl"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in {"mxnet/__init__.py": "", **files}.items():
            archive.writestr(name, content)
        for name, size in (claimed or {}).items():
            archive.getinfo(name).file_size = size
    return path


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [
        ("mxnet/COMMIT_HASH", 10**9, "its mxnet/COMMIT_HASH is 1 GB, past the limit of 20 MB"),
        ("mxnet-1.0.dist-info/METADATA", 10**8, "METADATA is 100 MB, past the limit of 20 MB"),
        ("mxnet/libmxnet.so", 10**11, "unpacked, it is 100 GB, past the limit of 20 GB"),
    ],
)
def test_a_wheel_that_would_unpack_past_a_limit_is_refused(tmp_path, name, size, message):
    with pytest.raises(BadInput, match=message):
        read_wheel(wheel(tmp_path, {name: ""}, {name: size}))


def test_a_library_of_a_cuda_builds_size_is_within_the_limits(tmp_path):
    assert read_wheel(wheel(tmp_path, {"mxnet/libmxnet.so": ""}, {"mxnet/libmxnet.so": 4 * 10**9})).version == "1.0"


def test_too_many_files_are_refused(tmp_path, monkeypatch):
    path = wheel(tmp_path, {f"mxnet/{number}": "" for number in range(50)})
    monkeypatch.setattr(wheel_limits, "MOST_FILES", 50)
    with pytest.raises(BadInput, match="51 files, past the limit of 50"):
        read_wheel(path)
    monkeypatch.setattr(wheel_limits, "MOST_RECORD_BYTES", 1000)
    with pytest.raises(BadInput, match="table of contents"):
        read_wheel(path)


def test_a_size_that_is_understated_is_not_unpacked(tmp_path, monkeypatch):
    path = wheel(tmp_path, {"mxnet/COMMIT_HASH": bytes(20_000_000)}, {"mxnet/COMMIT_HASH": 41})
    monkeypatch.setattr(wheel_limits, "MOST_RECORD_BYTES", 1_000_000)
    tracemalloc.start()
    with pytest.raises(BadInput, match="not a whole wheel"):
        read_wheel(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 5_000_000
