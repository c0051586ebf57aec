"""A green check must mean something. Every fault here is planted in a copy of a real release."""

import csv
import io
import json
import shlex
import subprocess
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from opperf_lib import api, catalog, storage
from opperf_lib.compare import accept, gate
from opperf_lib.compare.accept import Acceptance
from opperf_lib.compare.evidence import Evidence, without_false_praise
from opperf_lib.compare.turns import Estimate
from opperf_lib.compare.verdicts import Observation, Rules
from opperf_lib.records import Metric, NoResult, Status
from opperf_lib.report import output, phrases
from tests.examples import comparison, result
from validation.commands import PROGRAMS, workspace
from validation.stand_ins.planting import planted_copy

pytestmark = pytest.mark.xdist_group("gate")
HEAD = {
    "tanh/1024x1024": ("nan", 0.7),
    "sinh/1": ("nan_gradient", 0),
    "sin/1": ("raise", 0),
    "cos/1": ("abort_once", 1),
    "cosh/1": ("abort_every", 2),
    "exp/1": ("unsteady", 0),
    "abs/1024x1024": ("element", 0.123),
    "erf/1": ("gradient", 0),
    "transpose/1024x1024": ("nothing", 0),
}
PEAKS = ["peakmem_forward", "peakmem_backward"]


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gate")
    base = planted_copy(folder / "base", {"sin": ("raise_at_first", 3)}, linked=True)
    head = planted_copy(folder / "head", {label.partition("/")[0]: fault for label, fault in HEAD.items()}, linked=True)
    return api.compare(base, head, op=[*HEAD, "log/1024x1024"], metric=PEAKS, pairs=8)


def of(found, case, metric="peakmem_forward"):
    return next(one for one in found.results if (one.case, one.metric) == (case, metric))


def test_an_output_or_a_gradient_that_is_no_longer_finite_is_broken(found):
    output, gradient = of(found, "tanh/1024x1024"), of(found, "sinh/1", "peakmem_backward")
    assert (output.verdict, output.reason) == ("broken", "an output is not finite")
    assert (gradient.verdict, gradient.reason) == ("broken", "a gradient is not finite")
    assert of(found, "sinh/1").verdict == "same"


def test_a_base_that_fails_by_chance_does_not_hide_a_head_that_always_fails(found):
    assert {of(found, "sin/1", metric).verdict for metric in PEAKS} == {"broken"}


def test_a_single_crash_is_named_and_sampled_further_and_one_that_recurs_is_broken(found):
    [once] = (one for one in found.results if one.case == "cos/1" and one.intermittent)
    assert (once.verdict, once.pairs) == ("same", 8)
    assert once.intermittent.startswith("the head failed in 1 of 8 processes: crashed (Aborted)")
    assert "the head failed in 1 of 8" in output.render(found, "md")
    assert "broken" in {of(found, "cosh/1", metric).verdict for metric in PEAKS}


def test_every_element_counts_and_so_does_repeating(found):
    assert of(found, "abs/1024x1024").output_change.startswith("1 of its 1,048,576 values differ, by up to 1.0%")
    assert "from call to call" in of(found, "exp/1").output_change
    assert [bool(of(found, "erf/1", metric).output_change) for metric in PEAKS] == [False, True]
    assert not any(of(found, "log/1024x1024", metric).output_change for metric in PEAKS)


def test_a_wrong_result_is_in_the_headline_and_is_not_praised(found, opperf, tmp_path):
    wrong = of(found, "transpose/1024x1024")
    assert wrong.head < wrong.base / 2
    assert wrong.verdict == "unsure"
    storage.save(tmp_path / "r.json", comparison(wrong))
    assert opperf("merge", "r.json").stdout.startswith("head computes other results than base: 1 case with changed")
    done = opperf("merge", "r.json", "--fail-on", "output", "--format", "csv", "-o", "r.xml", expect=(1,))
    assert "values differ" in next(csv.DictReader(io.StringIO(done.stdout)))["output_change"]
    assert ElementTree.parse(tmp_path / "r.xml").getroot().get("failures") == "1"


def test_worse_and_broken_fail_whatever_else_is_asked_for(found):
    assert gate.failures(comparison(result(ratio=2.0)), ["output"])
    root = ElementTree.fromstring(output.render(found, "junit").encode())
    assert int(root.get("failures")) == sum(one.is_alarm for one in found.results) > 0
    assert int(root.get("tests")) == len(found.results)


def test_rounding_that_a_chaotic_case_magnifies_is_no_changed_output(tmp_path, one_peak):
    (tmp_path / "cases.toml").write_text("""[[case]]
operator = "RNN"
inputs = { data = [60, 8, 128], parameters = [132096], state = [1, 8, 128], state_cell = [1, 8, 128] }
attrs = { state_size = 128, num_layers = 1, mode = "lstm" }
""")
    [one] = api.compare("1.6.0", "1.7.0", cases=tmp_path / "cases.toml", metric="peakmem_forward", pairs=4).results
    assert one.output_change is None


FAILED, SKIPPED = NoResult(Status.FAILED, "crashed"), NoResult(Status.SKIPPED, "no such operator")
GAPS = st.sampled_from([FAILED, SKIPPED])
NUMBERS = st.floats(1e-6, 1)


@given(
    flakes=st.integers(0, 3),
    base=st.lists(NUMBERS | st.just(FAILED), min_size=20, max_size=20),
    head=st.lists(GAPS, min_size=20, max_size=20),
    lanes=st.sampled_from([1, 2]),
    metric=st.sampled_from(Metric),
)
def test_a_head_that_keeps_failing_where_base_runs_never_passes(flakes, base, head, lanes, metric):
    base[: flakes + 1] = [FAILED] * flakes + [1.0]
    assert gate.fails(judged(base, head, lanes, metric))


@given(
    head=st.lists(NUMBERS | GAPS, min_size=20, max_size=20),
    lanes=st.sampled_from([1, 2]),
    first=GAPS,
    again=st.integers(1, 19),
)
def test_a_head_that_fails_again_where_base_always_runs_never_passes(head, lanes, first, again):
    head[0], head[again] = first, FAILED
    assert gate.fails(judged([1.0] * 20, head, lanes, Metric.TIME_FORWARD))


def judged(base, head, lanes, metric):
    evidence = Evidence(catalog.CASES["relu/1"], metric, Rules(), 50)
    pairs = [
        Observation(*sides, None if any(isinstance(side, NoResult) for side in sides) else Estimate(0.0))
        for sides in zip(base, head, strict=True)
    ]
    while evidence.wants_pairs:
        evidence.add(pairs[len(evidence.observations) :][:lanes])
    return without_false_praise([evidence.result()])[0]


def test_a_run_whose_every_case_is_skipped_exits_3_with_its_report_but_a_shard_passes(opperf, tmp_path):
    assert "every case was skipped" in opperf("run", "1.9.1", "--op", "mish/1", "-o", "r.json", expect=(3,)).stderr
    assert {one.status for one in api.load(tmp_path / "r.json").results} == {"skipped"}
    shards = [api.run("1.9.1", op="mish/1", metric="peakmem_forward", shard=f"{number}/2") for number in (1, 2)]
    assert sorted(len(one.results) for one in shards) == [0, 1]


def test_a_closed_pipe_costs_neither_the_file_nor_the_exit_code(tmp_path):
    words = ["compare", "1.9.1", "1.9.1", "--op", "relu/1", "--metric", "peakmem_forward", "-o", "r.json"]
    with subprocess.Popen(
        [*PROGRAMS["opperf"], *words], cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        process.stdout.close()
    assert (process.returncode, api.load(tmp_path / "r.json").results[0].verdict) == (0, "same")


def test_an_internal_error_does_not_exit_1(tmp_path):
    script = "from opperf_lib import api; api.merge = None; from opperf_lib.cli.main import main; main()"
    done = subprocess.run([PROGRAMS["opperf"][0], "-c", script, "merge", "r.json"], capture_output=True, text=True)
    assert (done.returncode, "an internal error" in done.stderr) == (3, True)


@pytest.mark.lengthy
def test_shards_of_an_edited_folder_or_without_their_results_are_refused(tmp_path):
    build, files = planted_copy(tmp_path, {}, linked=True), [tmp_path / f"{name}.json" for name in ("1", "2", "edited")]
    choice = {"op": ["abs/1", "exp/1"], "metric": "peakmem_forward"}
    for number in (1, 2):
        api.run(build, shard=f"{number}/2", output=files[number - 1], **choice)
    assert len(api.merge(files[0], files[1]).results) == 2
    with (build / "mxnet/__init__.py").open("a") as module:
        module.write("EDITED = True\n")
    api.run(build, shard="2/2", output=files[2], **choice)
    with pytest.raises(api.BadInput, match="not shards of one run: build is"):
        api.merge(files[0], files[2])
    files[1].write_text(json.dumps(json.loads(files[1].read_text()) | {"results": []}))
    with pytest.raises(api.BadInput, match="do not hold one result for each case"):
        api.merge(files[0], files[1])


@pytest.mark.lengthy
def test_a_printed_command_keeps_what_was_typed_over_the_workspaces_settings(tmp_path, faulty, report, one_peak):
    folder = workspace(tmp_path / "perf", threshold="150%", dtypes=["float64"])
    typed = {"threshold": "5%", "dtype": "float32", "timeout": 30, "pairs": 4}
    first = api.compare("1.9.1", faulty, workspace=folder, op="sqrt/1024x1024", metric="peakmem_forward", **typed)
    command = phrases.command("compare", first, first.results[0])
    again = report(*shlex.split(command)[1:], cwd=folder, expect=(1,))
    assert (again["results"][0]["ratio"], "--timeout 30s" in command) == (first.results[0].ratio, True)
    large = result("relu/65536x65536", 2.0)
    assert "--suite large" in phrases.command("compare", comparison(large), large)


def test_an_accept_entry_is_read_as_op_is_and_one_that_misses_is_named():
    entries = [Acceptance("relu/batch[1]", 3, "ok"), Acceptance("rleu", 3, "typo"), Acceptance("tanh", 2.13, "copied")]
    found = accept.apply(comparison(result("relu/batch1", 2.0), result("tanh/1", 2.134)), entries, ["relu/batch[1]"])
    assert [one.accepted for one in found.results] == [None, None]
    assert found.notes == (
        'The accept entry "rleu" matches no case. Did you mean "relu"?',
        'The accept entry "tanh" allows up to 2.13, and tanh/1 (time_forward) is 2.134.',
    )
    assert entries[0].covers(result("relu/batch[1]", 2.0), ["relu/batch[1]"])


def test_accepting_the_allocators_share_covers_the_total_and_not_the_other_way():
    share, total = (
        result(ratio=1.2, metric=metric) for metric in (Metric.PEAKMEM_FORWARD, Metric.PEAKMEM_TOTAL_FORWARD)
    )
    assert Acceptance("relu", 1.5, "why", "peakmem_forward").covers(total)
    assert not Acceptance("relu", 1.5, "why", "peakmem_backward").covers(total)
    assert not Acceptance("relu", 1.5, "why", "peakmem_total_forward").covers(share)
