"""The examples of docs/architecture.md, added to a copy of the package as that page says."""

import functools
import json
import re
import shutil

import pytest

from tests.conftest import ROOT
from validation.commands import call, workspace
from validation.stand_ins.wheels import small_wheel

pytestmark = pytest.mark.xdist_group("seams")

# It writes to 40 MB in pages of the usual size, which makes about 10,000 more faults.
TOUCHES_MORE = """
def _ones(shape, _plain=nd.ones):
    import mmap
    with mmap.mmap(-1, 40_000_000) as block:
        block.madvise(mmap.MADV_NOHUGEPAGE)
        block[::4096] = bytes(len(range(0, 40_000_000, 4096)))
    return _plain(shape)
nd.ones = _ones
"""


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """Runs a command with the copy, in a workspace of two wheels whose one case is of the new kind."""
    top = tmp_path_factory.mktemp("seams")
    blocks = re.findall(r"```\w+\n(.*?)```", (ROOT / "docs/architecture.md").read_text(), re.S)
    meter, metric, kind, entry, case_file = blocks[:5]
    package = shutil.copytree(ROOT / "opperf_lib", top / "copy/opperf_lib")
    (package / "meters/faults.py").write_text(meter)
    (package / "measure/kinds/filling.py").write_text(kind)
    for file, before, line in (("records.py", "    LEAK = ", metric), ("catalog/kinds.py", '    "model":', entry)):
        (package / file).write_text((package / file).read_text().replace(before, f"    {line}{before}"))
    small_wheel(top / "wheels", "mxnet-1")
    small_wheel(top / "wheels", "mxnet-2", appended=TOUCHES_MORE)
    settings = {"suite": None, "cases": ["cases.toml"], "pairs": 4, "explain_seconds": 60}
    folder = workspace(top / "perf", "--wheels", top / "wheels", **settings)
    (folder / "cases.toml").write_text(case_file)
    return folder, functools.partial(call, "opperf", cwd=folder, PYTHONPATH=str(package.parent))


def test_users_choose_the_kind_in_a_case_file_and_the_meter_has_a_column_in_run(extended):
    _, opperf = extended
    assert 'kind = "filling"' in opperf("list", "--format", "toml").stdout
    printed = opperf("run", "1", "--metric", "peakmem_forward", "--metric", "faults").stdout
    assert re.search(r"forward allocator +page faults\n *ones/big +16.8 MB +[\d.]+ faults", printed)


@pytest.mark.lengthy
def test_the_meter_is_tracked_judged_charted_and_explained_without_being_asked_for(extended):
    folder, opperf = extended
    report = json.loads(opperf("track", "--check", "--format", "json", expect=(1,)).stdout)
    [result] = [one for one in report["comparisons"][0]["results"] if one["metric"] == "faults"]
    assert (result["case"], result["verdict"]) == ("ones/big", "worse")
    assert result["head"] - result["base"] == pytest.approx(40_000_000 / 4096, rel=0.1)
    assert "operators.User.track_faults" in json.loads((folder / "results/benchmarks.json").read_text())
    site = folder / ".asv/html"
    assert list(site.glob("*/graphs/**/operators.User.track_faults.json"))
    assert "metric=faults" in (site / "index.html").read_text()
    stored = [json.loads(file.read_text())["explanation"] for file in folder.glob("results/*/*.explanation")]
    [explanation] = [one for one in stored if one["metric"] == "faults"]
    assert (explanation["total"]["head"], bool(explanation["summary"])) == (result["head"], True)
    if functions := explanation["functions"]:
        assert functions["parts"][0]["head"] - functions["parts"][0]["base"] > 5000
    else:  # this system has no perf, or forbids it
        assert "perf" in " ".join(explanation["missing"])
