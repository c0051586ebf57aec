import pytest

from opperf_lib import catalog
from opperf_lib.compare.affected import choose
from opperf_lib.compare.bisection import narrow

FULL = catalog.suite_cases(catalog.Suite.FULL)
SOURCES = {
    "src/operator/nn/pool.h": "",
    "src/operator/nn/pooling-inl.h": '#include "./pool.h"',
    "src/operator/nn/pooling.cc": '#include "./pooling-inl.h"\nNNVM_REGISTER_OP(Pooling)\nNNVM_REGISTER_OP(_backward_Pooling)',
    "src/operator/nn/mkldnn/mkldnn_pooling.cc": "void Forward() {}",
    "src/operator/nn/mkldnn/mkldnn_base.cc": "void Reorder() {}",
    "src/operator/nn/concat.cc": 'NNVM_REGISTER_OP(Concat)\n.add_alias("concat")',
    "src/operator/pad.cc": "MXNET_REGISTER_OP_PROPERTY(Pad, PadProp)",
    "src/operator/tensor/trig.cc": (
        "#define MXNET_OPERATOR_REGISTER_UNARY(name) \\\n  NNVM_REGISTER_OP(name)\n"
        "MXNET_OPERATOR_REGISTER_UNARY_WITH_RSP_CSR(sin, cpu, mshadow_op::sin)"
    ),
    "src/operator/tensor/la_op.cc": 'NNVM_REGISTER_OP(_linalg_potrf)\n.add_alias("linalg_potrf")',
    "src/operator/random/multisample_op.cc": 'MXNET_OPERATOR_REGISTER_SAMPLING1(poisson, PoissonSampler, "lam")',
    "src/operator/contrib/nms.cc": "NNVM_REGISTER_OP(_contrib_box_nms)",
    "src/operator/operator_common.h": "",
    "src/imperative/imperative.cc": '#include "../operator/operator_common.h"',
}


@pytest.mark.parametrize(
    ("changed", "operators"),
    [
        ("src/operator/nn/pool.h", {"Pooling"}),
        ("src/operator/nn/mkldnn/mkldnn_pooling.cc", {"Pooling"}),
        ("src/operator/nn/concat.cc", {"concat"}),
        ("src/operator/pad.cc", {"pad"}),
        ("src/operator/tensor/trig.cc", {"sin"}),
        ("src/operator/tensor/la_op.cc", {"linalg_potrf"}),
        ("src/operator/random/multisample_op.cc", {"sample_poisson"}),
        ("docs/guide.md", set()),
        ("tests/python/test_operator.py", set()),
    ],
)
def test_a_file_chooses_the_operators_that_it_serves(changed, operators):
    found = choose([changed], SOURCES, FULL)
    assert {case.operator for case in found.cases} == operators
    assert "not measured" not in " ".join(found.notes)


@pytest.mark.parametrize(
    "changed",
    [
        "src/imperative/imperative.cc",
        "src/operator/operator_common.h",
        "src/operator/nn/mkldnn/mkldnn_base.cc",
        "include/mxnet/ndarray.h",
        "3rdparty/mkldnn",
        "python/mxnet/ndarray/ndarray.py",
        "something/new.txt",
    ],
)
def test_shared_code_or_an_unknown_file_chooses_everything(changed):
    found = choose([changed, "README.md"], SOURCES, FULL)
    assert list(found.cases) == FULL
    assert changed in found.notes[0]


def test_a_touched_operator_without_a_case_is_named():
    found = choose(["src/operator/contrib/nms.cc"], SOURCES, FULL)
    assert (found.cases, found.notes) == ((), ("Touched but not measured, for want of a case: contrib_box_nms.",))


@pytest.mark.parametrize("culprit", range(1, 64))
def test_the_search_steps_around_commits_that_do_not_build(culprit):
    tried = []

    def is_bad(position):
        tried.append(position)
        return None if 28 <= position < 36 else position >= culprit

    hidden = 28 <= culprit <= 36
    assert narrow(64, is_bad) == ((27, 36) if hidden else (culprit - 1, culprit))
    assert len(tried) == len(set(tried)) <= (18 if hidden or culprit in (27, 37) else 12)
