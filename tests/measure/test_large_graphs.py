from tests.measure.test_workloads import in_build

LAYERS = 300


def test_a_weights_name_is_not_searched_for_among_all_the_others():
    comparisons = in_build(f"""
from opperf_lib.catalog.case import Tensor
from opperf_lib.measure.models import variables

class Name(str):
    comparisons = 0
    __hash__ = str.__hash__

    def __eq__(self, other):
        Name.comparisons += 1
        return str.__eq__(self, other)

network, weight = mx.sym.var("data"), mx.nd.ones((4, 4))
for layer in range({LAYERS}):
    network = mx.sym.FullyConnected(network, num_hidden=4, no_bias=True)
saved = dict.fromkeys(map(Name, network.list_inputs()[1:]), weight)
variables.describe(network, dict(data=Tensor((1, 4))), saved, "float32")
print(Name.comparisons)
""")
    assert LAYERS <= comparisons < 20 * LAYERS  # a search would make 150 for each
