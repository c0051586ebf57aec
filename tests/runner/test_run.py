import csv
import io

import pytest

from opperf_lib.runner.machine import describe

OWN = """
[[case]]
operator = "contrib.box_nms"
inputs = { data = { shape = [1, 50, 6], domain = "fraction" } }
[[case]]
operator = "IMAGE.to_tensor"
inputs = { data = { shape = [32, 32, 3], dtype = "uint8", range = [0, 255] } }
[[case]]
operator = "sparse.dot"
inputs = { lhs = { shape = [32, 64], storage = "csr" }, rhs = [64, 8] }
[[case]]
operator = "np.add"
label = "=1+1"
inputs = { x1 = [8, 8], x2 = [8, 8] }
[[case]]
operator = "npx.softmax"
inputs = { data = [8, 8] }
[[case]]
operator = "ACTIVATION"
inputs = { data = { values = [[1, -2], [3, 4]] } }
attrs = { act_type = "RELU" }
"""


def test_a_case_that_raises_aborts_hangs_or_prints_costs_only_itself(report, faulty):
    chosen = [word for name in ("sin", "cos", "tan", "exp", "abs") for word in ("--op", f"{name}/1")]
    found = report("run", faulty, *chosen, "--metric", "time_forward", "--timeout", "3")
    by_operator = {one["operator"]: one for one in found["results"]}
    assert {name: one["status"] for name, one in by_operator.items()} == {
        "abs": "ok", "exp": "ok", "sin": "failed", "cos": "failed", "tan": "failed",
    }  # fmt: skip
    assert by_operator["sin"]["reason"] == "RuntimeError: planted failure"
    assert by_operator["cos"]["reason"].startswith("crashed (Aborted)")
    assert by_operator["tan"]["reason"] == "no answer within 3 s"
    assert 0 < by_operator["abs"]["spread"][0] <= by_operator["abs"]["value"] <= by_operator["abs"]["spread"][1]
    assert (found["format"], found["build"]["version"], found["threads"]) == (1, "1.9.1", 1)


@pytest.mark.lengthy
def test_without_forks_a_crash_still_costs_one_case(report, faulty):
    found = report("run", faulty, "--op", "cos/1", "--op", "cosh/1", "--metric", "*forward", "--threads", "2")
    assert [one["status"] for one in found["results"]] == ["failed"] * 3 + ["ok"] * 3


def test_when_every_case_fails_nothing_was_measured(opperf, faulty):
    assert "has failed" in opperf("run", faulty, "--op", "sin/1", expect=(3,)).stderr


def test_own_cases_reach_every_namespace(opperf, tmp_path):
    (tmp_path / "own.toml").write_text(OWN)
    printed = opperf(
        "run", "1.9.1", "--cases", "own.toml", "--budget", "1ms", "--format", "csv", "-o", "r.md", "-o", "r.html"
    )
    rows = list(csv.DictReader(io.StringIO(printed.stdout)))
    assert [row["status"] for row in rows if row["metric"].endswith("forward")] == ["ok"] * 18
    assert "failed" not in {row["status"] for row in rows}
    assert "np.add/=1+1" in (tmp_path / "r.md").read_text()


def test_mistakes_in_a_case_file_are_named_before_any_work(opperf, tmp_path):
    (tmp_path / "cases.toml").write_text("""
[[case]]
operator = "transpose"
inputs = { data = [2, 2] }
attrs = { axis = [1, 0] }
[[case]]
operator = "Convolutoin"
[[case]]
operator = "relu"
inputs = { data = [1000000, 1000000] }
""")
    said = opperf("run", "1.9.1", "--cases", "cases.toml", expect=(2,)).stderr
    assert 'cases.toml, case 1: transpose has no attribute "axis" in MXNet 1.9.1. Did you mean "axes"?' in said
    assert 'cases.toml, case 2: no operator "Convolutoin" in MXNet 1.9.1. Did you mean "Convolution"?' in said
    assert "cases.toml, case 3: needs 4,000.0 GB of memory" in said
    assert "Measuring" not in said


def test_a_missing_device_is_one_error_before_any_work(opperf):
    said = opperf("run", "1.9.1", "--device", "gpu(1)", expect=(3,)).stderr
    assert said.count("\n") == 1
    assert "no device gpu:1 for 1.9.1: it was built without CUDA" in said


CPUINFO = "vendor_id : AuthenticAMD\nmodel : {}\nmodel name : AMD EPYC\ncpu MHz : {}\nflags : fpu avx2 {}\n"


def name_of(model=1, clock=2445.4, flag="", cores=4, memory=16_300e6, gpus=()):
    return describe(CPUINFO.format(model, clock, flag), "x86_64", cores, int(memory), gpus).name


def test_equal_hardware_keeps_its_name():
    assert name_of() == name_of(clock=3100.2, flag="ibpb", memory=16_770e6) == "amd-epyc-4c-ddae6b"


@pytest.mark.parametrize(
    "other", [{"model": 17}, {"flag": "avx512f"}, {"cores": 8}, {"memory": 33e9}, {"gpus": ("A100",)}]
)
def test_other_hardware_gets_another_name(other):
    assert name_of(**other) != name_of()
