import pytest

from opperf_lib import catalog
from opperf_lib.affected.choosing import choose
from opperf_lib.builds.recipe import Recipe
from opperf_lib.catalog.case import Case, Tensor
from opperf_lib.catalog.model import Form

pytestmark = pytest.mark.no_mxnet

FULL = catalog.suite_cases(catalog.Suite.FULL)
EVERY = [case for case in catalog.CASES.values() if case.suite is not catalog.Suite.LARGE]
# The paths, names and forms of registration are those of MXNet 1.x and 2.0.
SOURCES = {
    "src/operator/nn/pool.h": "",
    "src/operator/nn/pooling-inl.h": '#include "./pool.h"',
    "src/operator/nn/pooling.cc": '#include "./pooling-inl.h"\nNNVM_REGISTER_OP(Pooling)\nNNVM_REGISTER_OP(_backward_Pooling)',
    "src/operator/nn/mkldnn/mkldnn_pooling.cc": "void Forward() {}",
    "src/operator/nn/mkldnn/mkldnn_base.cc": "void Reorder() {}",
    "src/operator/nn/mkldnn/mkldnn_ops-inl.h": "void MKLDNNActivationForward(const Attrs& attrs,\n    int req);",
    "src/operator/nn/mkldnn/mkldnn_act-inl.h": "",
    "src/operator/nn/mkldnn/mkldnn_act.cc": (
        '#include "./mkldnn_act-inl.h"\nvoid MKLDNNActivationForward(const Attrs& attrs,\n    int req) {\n}\n'
        "void MKLDNNLeakyReluForward(int req) {\n}"
    ),
    "src/operator/nn/activation.cc": (
        '#include "./mkldnn/mkldnn_ops-inl.h"\nstatic void Compute() {\n  MKLDNNRun(MKLDNNActivationForward);\n}\n'
        'NNVM_REGISTER_OP(Activation)\n.add_alias("_npx_activation")'
    ),
    "src/operator/nn/activation.cu": "NNVM_REGISTER_OP(Activation)",
    "src/operator/leaky_relu.cc": "static void Compute() {\n  MKLDNNLeakyReluForward(0);\n}\nNNVM_REGISTER_OP(LeakyReLU)",
    "src/operator/quantization/mkldnn/mkldnn_quantized_act.cc": (
        '#include "../../nn/mkldnn/mkldnn_act-inl.h"\nNNVM_REGISTER_OP(_contrib_quantized_act)'
    ),
    "src/operator/subgraph/mkldnn/mkldnn_conv.cc": "NNVM_REGISTER_OP(_sg_mkldnn_conv)",
    "src/operator/nn/concat.cc": 'NNVM_REGISTER_OP(Concat)\n.add_alias("concat")',
    "src/operator/pad.cc": "MXNET_REGISTER_OP_PROPERTY(Pad, PadProp)",
    "src/operator/tensor/trig.cc": (
        "#define MXNET_OPERATOR_REGISTER_UNARY(name) \\\n  NNVM_REGISTER_OP(name)\n"
        "MXNET_OPERATOR_REGISTER_UNARY_WITH_RSP_CSR(sin, cpu, mshadow_op::sin)"
    ),
    "src/operator/tensor/la_op.cc": 'NNVM_REGISTER_OP(_linalg_potrf)\n.add_alias("linalg_potrf")',
    "src/operator/tensor/elemwise_unary_op_basic.cc": "NNVM_REGISTER_OP(_backward_copy)",
    "src/operator/tensor/matrix_op.cc": 'NNVM_REGISTER_OP(Flatten)\n.set_attr(ElemwiseGradUseNone{"_backward_copy"})',
    "src/operator/random/multisample_op.cc": 'MXNET_OPERATOR_REGISTER_SAMPLING1(poisson, PoissonSampler, "lam")',
    "src/operator/numpy/linalg/np_norm-inl.h": "",
    "src/operator/numpy/linalg/np_norm_forward.cc": '#include "./np_norm-inl.h"\nNNVM_REGISTER_OP(_npi_norm)',
    "src/operator/numpy/linalg/np_norm_backward.cc": "NNVM_REGISTER_OP(_backward_npi_norm)",
    "src/api/operator/numpy/linalg/np_norm.cc": (
        '#include "../../../../operator/numpy/linalg/np_norm-inl.h"\nMXNET_REGISTER_API("_npi.norm")'
    ),
    "src/operator/numpy/np_true_divide.cc": "NNVM_REGISTER_OP(_npi_true_divide)",
    "src/operator/numpy/random/np_gamma_op.cc": "NNVM_REGISTER_OP(_npi_gamma)",
    "src/operator/numpy/np_elemwise_broadcast_logic_op.h": (
        "#define MXNET_OPERATOR_REGISTER_NP_BINARY_LOGIC(name) \\\n  NNVM_REGISTER_OP(_npi_##name) \\\n  .set_num_inputs(2)"
    ),
    "src/operator/numpy/np_elemwise_broadcast_logic_op_less.cc": "MXNET_OPERATOR_REGISTER_NP_BINARY_LOGIC(less);",
    "src/operator/contrib/bounding_box.cc": "NNVM_REGISTER_OP(_contrib_box_nms)",
    "src/operator/image/resize.cc": 'NNVM_REGISTER_OP(_image_resize)\n.add_alias("_npx__image_resize")',
    "src/operator/contrib/of_a_fork.cc": "NNVM_REGISTER_OP(_contrib_of_a_fork)",
    "src/operator/operator_common.h": "",
    "src/imperative/imperative.cc": '#include "../operator/operator_common.h"',
}


@pytest.mark.parametrize(
    ("changed", "operators"),
    [
        ("src/operator/nn/pool.h", {"Pooling"}),
        ("src/operator/nn/mkldnn/mkldnn_pooling.cc", {"Pooling"}),
        ("src/operator/nn/mkldnn/mkldnn_act.cc", {"Activation", "LeakyReLU"}),
        ("src/operator/nn/mkldnn/mkldnn_act-inl.h", {"Activation", "LeakyReLU"}),
        ("src/operator/nn/concat.cc", {"concat"}),
        ("src/operator/pad.cc", {"pad"}),
        ("src/operator/tensor/trig.cc", {"sin"}),
        ("src/operator/tensor/la_op.cc", {"linalg_potrf"}),
        ("src/operator/tensor/elemwise_unary_op_basic.cc", {"flatten"}),
        ("src/operator/random/multisample_op.cc", {"sample_poisson"}),
        ("src/operator/numpy/linalg/np_norm_forward.cc", set()),
        ("src/operator/numpy/random/np_gamma_op.cc", set()),
        ("docs/guide.md", set()),
        ("tests/python/test_operator.py", set()),
    ],
)
def test_a_file_chooses_the_operators_that_it_serves(changed, operators):
    assert {case.operator for case in choose([changed], SOURCES, FULL).cases} == operators


@pytest.mark.parametrize(
    ("changed", "operator"),
    [
        ("src/operator/numpy/linalg/np_norm-inl.h", "np.linalg.norm"),
        ("src/operator/numpy/linalg/np_norm_backward.cc", "np.linalg.norm"),
        ("src/api/operator/numpy/linalg/np_norm.cc", "np.linalg.norm"),
        ("src/operator/numpy/np_true_divide.cc", "np.divide"),
        ("src/operator/numpy/random/np_gamma_op.cc", "np.random.gamma"),
        ("src/operator/numpy/np_elemwise_broadcast_logic_op_less.cc", "np.less"),
        ("src/operator/nn/activation.cu", "npx.activation"),
        ("src/operator/contrib/bounding_box.cc", "contrib.box_nms"),
        ("src/operator/image/resize.cc", "image.resize"),
        ("src/operator/image/resize.cc", "npx.image.resize"),
        ("src/operator/numpy/np_true_divide.cc", "np.made_of_other_operators"),
    ],
)
def test_a_file_reaches_the_cases_outside_mx_nd(changed, operator):
    case = Case(operator, f"{operator}/mine", {"data": Tensor((2,))})
    chosen = choose([changed], SOURCES, [*FULL, case]).cases
    assert case in chosen
    assert {one.operator for one in chosen} <= {operator, "Activation"}


def test_the_models_that_use_a_touched_operator_are_chosen():
    models = catalog.MODELS.cases
    with_pooling = {model for model in models if '"Pooling"' in model.graph}
    assert set(choose(["src/operator/nn/pool.h"], SOURCES, models).cases) == with_pooling != set(models)
    rewritten = {model for model in models if model.form is not Form.PLAIN}
    assert set(choose(["src/operator/subgraph/mkldnn/mkldnn_conv.cc"], SOURCES, models).cases) == rewritten != set()


@pytest.mark.parametrize(
    "changed",
    [
        "src/imperative/imperative.cc",
        "src/operator/operator_common.h",
        "src/operator/nn/mkldnn/mkldnn_base.cc",
        "include/mxnet/ndarray.h",
        "3rdparty/mkldnn",
        "python/mxnet/ndarray/ndarray.py",
        "make/config.mk",
        "something/new.txt",
    ],
)
def test_shared_code_or_an_unknown_file_chooses_everything(changed):
    found = choose([changed, "README.md"], SOURCES, EVERY)
    assert list(found.cases) == EVERY
    assert changed in found.notes[0]


def test_kernels_whose_callers_cannot_be_found_choose_everything():
    kernels = "src/operator/nn/mkldnn/mkldnn_act.cc"
    assert list(choose([kernels], SOURCES | {kernels: "DEFINE_KERNELS()"}, FULL).cases) == FULL


@pytest.mark.parametrize(
    "gradient", ['.set_attr("FGradient", ElemwiseGradUseOut{"_mul"})', 'auto p = MakeNode(\n  "elemwise_mul", name);']
)
def test_an_operator_is_chosen_where_its_gradient_runs_the_changed_one(gradient):
    changed = "src/operator/tensor/binary.cc"
    sources = {
        changed: 'NNVM_REGISTER_OP(elemwise_mul)\n.add_alias("_mul")',
        "src/operator/tensor/exp.cc": f"NNVM_REGISTER_OP(exp)\n{gradient}",
        "src/operator/tensor/log-inl.h": gradient,
        "src/operator/tensor/log.cc": '#include "./log-inl.h"\nNNVM_REGISTER_OP(log)',
    }
    assert {case.operator for case in choose([changed], SOURCES | sources, FULL).cases} == {
        "elemwise_mul",
        "exp",
        "log",
    }


def test_a_tool_counts_only_where_a_build_command_may_call_it():
    assert not choose(["tools/im2rec.py", "tools/staticbuild/build.sh"], SOURCES, FULL).cases
    assert not choose(["tools/im2rec.py"], SOURCES, FULL, Recipe(command=("make",))).cases
    assert choose(["tools/staticbuild/build.sh"], SOURCES, FULL, Recipe(command=("make",))).cases


def test_a_script_counts_once_a_build_command_may_call_it():
    assert not choose(["ci/build.sh"], SOURCES, FULL).cases
    assert choose(["ci/build.sh"], SOURCES, FULL, Recipe(command=("make",))).cases


def test_a_touched_operator_without_a_case_is_named():
    found = choose(["src/operator/contrib/of_a_fork.cc"], SOURCES, EVERY)
    assert (found.cases, found.notes) == ((), ("Touched but not measured, for want of a case: _contrib_of_a_fork.",))
