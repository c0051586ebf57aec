"""The rules that name a cause, on evidence whose truth is known because it is made here."""

import random

import pytest

from opperf_lib import storage
from opperf_lib.compare.explanation import Explanation, Figures, Work
from opperf_lib.explain import parts, profiles, summary, symbols
from opperf_lib.explain.both import Both
from opperf_lib.explain.symbols import Frame
from opperf_lib.measure import onednn_log
from opperf_lib.protocol.probes import Event, Leftovers, OperatorTrace, TracedCall
from opperf_lib.records import Metric

pytestmark = pytest.mark.no_mxnet


def explained(base, head, metric=Metric.TIME_FORWARD, **evidence):
    return summary.summarized(Explanation(case="a/b", metric=metric, total=Figures(base, head), **evidence))


def sampled(base, head):
    """Each side gives the milliseconds of its stacks, of which 1,000 samples are drawn."""
    draw = random.Random(0)
    total = Figures(sum(base.values()) / 1000, sum(head.values()) / 1000)
    stacks = Both(*(draw.choices(list(side), list(side.values()), k=1000) for side in (base, head)))
    return explained(total.base, total.head, functions=profiles.native(stacks, total))


def mxnet(*functions):
    return tuple(Frame(name, "libmxnet") for name in functions)


def names(explanation):
    return [cause.name for cause in explanation.causes]


def test_the_function_that_grew_is_named_and_not_the_hottest():
    found = sampled({mxnet("hot"): 6, mxnet("cold"): 1}, {mxnet("hot"): 6, mxnet("cold"): 4})
    assert names(found) == ["cold"]
    assert found.causes[0].share == pytest.approx(1, abs=0.15)


def test_growth_in_proportion_has_no_cause():
    found = sampled({mxnet("a"): 5, mxnet("b"): 3, mxnet("c"): 2}, {mxnet("a"): 10, mxnet("b"): 6, mxnet("c"): 4})
    assert names(found) == []
    assert found.summary.startswith("No single cause stands out")


def test_a_renamed_function_is_no_cause():
    found = sampled({mxnet("old"): 5, mxnet("other"): 1}, {mxnet("new"): 5, mxnet("other"): 4})
    assert names(found) == ["other"]


def test_a_function_that_only_one_side_can_name_is_no_cause():
    found = sampled({mxnet(""): 10}, {mxnet("kernel"): 9, mxnet("other"): 3})
    assert names(found) == ["libmxnet"]
    assert "summed by library" in found.functions.notes[0]


def test_time_in_the_runtime_counts_for_its_caller():
    copying = (*mxnet("pack"), Frame("memcpy", "libc"))
    found = sampled({mxnet("work"): 5}, {mxnet("work"): 5, copying: 5})
    assert "pack (in libmxnet, mostly through memcpy)" in found.summary


def test_a_profile_is_bounded_and_loses_no_time():
    draw = random.Random(0)
    stacks = [mxnet(*(f"{'f' * 100}{draw.randrange(3)}" for _ in range(40))) for _ in range(2000)]
    profile = profiles.native(Both(stacks[:1000], stacks[1000:]), Figures(1, 2))
    assert len(storage.to_json(profile)) < 80_000
    assert sum(stack.head for stack in profile.stacks) == pytest.approx(2)


def test_interruptions_are_not_taken_for_an_operators_time():
    """Short operators are interrupted now and then, and the long one always."""

    def trace(short, interrupted):
        draw, calls = random.Random(1), []
        for _ in range(20):
            events = [Event("short", short + 0.004 * (interrupted and draw.random() < 0.3)) for _ in range(10)]
            events.append(Event("long", 0.03 if interrupted else 0.01))
            calls.append(TracedCall(sum(event.amount for event in events), 10 * short + 0.01, tuple(events)))
        return OperatorTrace(tuple(calls), ())

    found = parts.operators(Both(trace(0.0005, False), trace(0.001, True)), Figures(0.015, 0.02))
    assert names(explained(0.015, 0.02, operators=found)) == ["short"]


def test_a_wait_for_the_core_between_operators_is_not_taken_for_dispatch():
    def trace(busy, wait):
        return OperatorTrace((TracedCall(2 * busy + wait, busy + 0.0001, (Event("pool", 2 * busy),), 0.0001),), ())

    found = parts.operators(Both(trace(0.003, 0.0001), trace(0.004, 0.002)), Figures(0.0031, 0.0041))
    assert (found.parts[0].name, found.parts[0].gain) == ("pool", pytest.approx(0.001))


def test_a_move_to_another_library_is_told():
    blas = (Frame("sgemm_kernel", "libopenblas"),)
    found = sampled({mxnet(""): 1, blas: 5}, {mxnet(""): 12})
    operators = parts.operators(Both(*[OperatorTrace((TracedCall(1, 1, (Event("dot", 1),)),), ())] * 2), found.total)
    assert "in libopenblas" in explained(0.006, 0.012, functions=found.functions, operators=operators).summary


def test_a_long_name_keeps_what_tells_kernels_apart():
    name = "mxnet::op::mxnet_op::Kernel<mxnet::op::mxnet_op::op_with_req<mxnet::op::mxnet_op::backward_grad_tuned<mxnet::op::mshadow_op::relu_grad>, 1>, mshadow::cpu>::LaunchTuned<mxnet::op::mxnet_op::backward_grad_tuned<mxnet::op::mshadow_op::relu_grad>, float, float*, float*, float*>"
    assert symbols.shortened(name).startswith("Kernel<op_with_req<backward_grad_tuned<relu_grad>")


@pytest.mark.parametrize(("in_system", "named"), [(0.5, ["page faults"]), (0.02, [])])
def test_page_faults_are_the_cause_only_if_they_took_the_time(in_system, named):
    work = Work(Figures(0, 500), Figures(2, 2), Figures(1, 1), Figures(0, in_system), Figures(0, 0))
    assert names(explained(0.001, 0.002, work=work)) == named


def test_lost_parallelism_is_the_cause_and_not_the_kernel_that_waits_for_it():
    work = Work(Figures(0, 0), Figures(2, 2), Figures(1.9, 1), Figures(0, 0), Figures(0, 0))
    functions = sampled({mxnet("kernel"): 1}, {mxnet("kernel"): 2}).functions
    assert names(explained(0.001, 0.002, work=work, functions=functions)) == ["threads"]


@pytest.mark.parametrize(("count", "kind"), [(2e6, "more work."), (1.01e6, "slower work, not more of it.")])
def test_instructions_tell_more_work_from_slower_work(count, kind):
    assert explained(0.001, 0.002, instructions=Figures(1e6, count)).summary.endswith(kind)


def test_a_leak_is_put_down_to_its_line_of_python():
    leftovers = Both(Leftovers((), ()), Leftovers((), (Event("mxnet/base.py, line 7", 900),)))
    found = explained(0, 1000, Metric.LEAK, allocations=parts.leak(leftovers, Figures(0, 1000)))
    assert names(found) == ["mxnet/base.py, line 7"]


@pytest.mark.parametrize(
    ("line", "name", "detail"),
    [
        ("mkldnn_verbose,exec,pooling,jit:avx,forward_inference,fdata:nChw8c fws:undef,alg:pooling_max,mb1,0.5", "pooling", "jit:avx on layout nChw8c"),
        ("dnnl_verbose,exec,cpu,reorder,jit:uni,undef,src_f32::blocked:abcd:f0 dst_f32::blocked:Acdb8a:f0,,,8x3,0.5", "reorder", "jit:uni on layout abcd to Acdb8a"),
        ("onednn_verbose,exec,cpu,pooling_v2,ref:any,backward_data,src_f32::blocked:abcd:f0,,alg:pooling_max,mb1,0.5", "pooling backward_data", "ref:any on layout abcd"),
        ("onednn_verbose,v1,primitive,exec,cpu,reorder,jit:uni,undef,src:f32::blocked:abcd::f0 dst:f32:p:blocked:aBcd8b::f0,,,8x3,0.5", "reorder", "jit:uni on layout abcd to aBcd8b"),
        ("dnnl_verbose,create:cache_miss,cpu,eltwise,jit:avx2,forward_inference,data_f32::blocked:ab:f0,,,1x8,0.5", "eltwise set-up", "jit:avx2 on layout ab"),
    ],
)  # fmt: skip
def test_each_form_of_onednns_log_is_read(line, name, detail):
    log = f"dnnl_verbose,info,cpu,runtime:OpenMP\n{line}\n".encode()
    assert onednn_log.primitives(log) == (Event(name, 0.0005, detail),)


def test_a_library_keeps_its_name_from_build_to_build():
    files = ("/a/libopenblas.so.0", "/b/libopenblas-5007b62f.3.23.so", "/c/libopenblas-0.3.21.so")
    assert {symbols.library_of(file) for file in files} == {"libopenblas"}
