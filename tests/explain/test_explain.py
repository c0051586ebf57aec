"""Explanations of real changes in MXNet, with the real profilers."""

import os
import re
from dataclasses import replace

import pytest

from opperf_lib import api, catalog
from opperf_lib.builds.releases import release_build
from opperf_lib.compare.explanation import Figures
from opperf_lib.explain import instructions, parts, perf, pyspy, tools
from opperf_lib.explain.both import Both
from opperf_lib.explain.explaining import Explainer
from opperf_lib.protocol import probes
from opperf_lib.protocol.probes import Target
from opperf_lib.records import Conditions, Metric
from opperf_lib.report import output
from opperf_lib.runner.pool import WorkerPool
from opperf_lib.system.variables import WITHOUT_BULKING

pytestmark = pytest.mark.xdist_group("explain")
POOLING = "Pooling/max2d_32x3x64x64"


def perf_works():
    try:
        tools.PERF.output("stat", "-e", "task-clock", "true")
    except tools.Unavailable:
        return False
    return True


needs_perf = pytest.mark.skipif(not perf_works(), reason="perf is missing or not permitted")


@pytest.fixture(scope="module")
def pooling(own_cache):
    return api.explain(
        "1.6.0", "1.7.0", op=POOLING, metric="time_forward", threshold="40%", pairs=6, callgrind=False, remedies=False
    )


@pytest.fixture(scope="module")
def side(own_cache):
    started = WorkerPool(release_build("1.9.1"), Conditions().with_variables(WITHOUT_BULKING), (), 60)
    yield started
    started.close()


def test_onednns_fallback_is_named(pooling):
    [explanation] = pooling.explanations
    assert explanation.causes[0].name == "pooling"
    assert "simple_nchw" in explanation.summary
    assert ("oneDNN", "1.3.0") in [(one.what, one.head) for one in explanation.differences]


@needs_perf
def test_the_function_is_named_where_there_are_symbols(pooling):
    assert "nchw_pooling_fwd_t" in pooling.explanations[0].functions.parts[0].name
    assert re.search(r'title="[^"]*nchw_pooling_fwd_t', output.render(pooling, "html"))


def test_kernels_are_named_without_any_tool(pooling, monkeypatch):
    monkeypatch.setattr(perf, "PERF", replace(tools.PERF, name="no-perf"))
    monkeypatch.setattr(pyspy, "PY_SPY", replace(tools.PY_SPY, name="false"))  # it is there, and refuses
    builds = Both(release_build("1.6.0"), release_build("1.7.0"))
    explainer = Explainer(builds, Both(Conditions(), Conditions()), [catalog.CASES[POOLING]])
    [explanation] = explainer.explain(pooling, pooling.results)
    assert explanation.causes[0].name == "pooling"
    assert explanation.operators.parts[0].name == "Pooling"
    assert "Install linux-perf" in explanation.missing[0]
    assert "SYS_PTRACE" in explanation.missing[1]


def test_explanations_survive_json_and_merge(pooling, tmp_path):
    api.save(pooling, tmp_path / "why.json")
    assert api.load(tmp_path / "why.json") == api.merge(tmp_path / "why.json") == pooling


def test_names_stay_text_and_the_page_needs_no_other_file(pooling):
    hostile = replace(pooling.explanations[0], summary="<script>alert(1)</script> @someone")
    report = replace(pooling, explanations=(hostile,))
    assert not re.search(r"<script|src=|https?:", output.render(report, "html"))
    assert "@someone" not in output.render(report, "md")


def test_a_short_call_on_one_core_keeps_no_more_than_that_busy():
    with WorkerPool(release_build("1.9.1"), Conditions(), [(max(os.sched_getaffinity(0)),)]) as pinned:
        target = Target(catalog.CASES["relu/1"], pinned.conditions, Metric.TIME_FORWARD)
        assert 0 < pinned.probe(probes.ReadUsage(target, 0.05)).busy_cores <= 1


def test_the_peak_is_put_down_to_the_operator_and_its_output(side):
    blocks = side.probe(
        probes.TracePeak(Target(catalog.CASES["relu/1024x1024"], side.conditions, Metric.PEAKMEM_FORWARD))
    )
    assert blocks == (probes.Event("relu", 1024 * 1024 * 4),)


def test_every_node_of_a_graph_gets_its_time(side):
    in_order = side.with_variables({"MXNET_ENGINE_TYPE": "NaiveEngine"})
    target = Target(catalog.CASES["model/concatenating_1x3x64x64"], in_order.conditions, Metric.TIME_FORWARD)
    try:
        trace = in_order.probe(probes.TraceOperators(target, 0.01))
    finally:
        in_order.close()
    assert [event.name for event in trace.calls[-1].events] == [operator for _, operator in trace.nodes]
    traces, total = Both(trace, trace), Figures(1, 1)
    assert {part.name for part in parts.layers(traces, parts.operators(traces, total), total).parts} <= dict(
        trace.nodes
    ).keys()


@needs_perf
def test_a_counter_is_read_for_the_pass_alone(side):
    """With a software counter, which every machine has: the milliseconds on a core."""
    target = Target(catalog.CASES["tanh/1024x1024"], side.conditions, Metric.TIME_BACKWARD)
    seconds = side.probe(probes.ReadUsage(target, 0.05)).cpu
    forward = side.probe(probes.ReadUsage(replace(target, metric=Metric.TIME_FORWARD), 0.05)).cpu
    counted = (instructions.by_counters(side, target, "task-clock") / 1000 for _ in range(4))
    assert any(abs(one - seconds) < forward / 2 for one in counted)  # a difference of two noisy counts may need a retry
