"""What surrounds the operators. The code is in `measure/framework/`, written as a user's asv classes are."""

from dataclasses import dataclass

from opperf_lib.catalog.case import Case, Category, Suite, operator_of
from opperf_lib.catalog.code import CodeCase
from opperf_lib.records import Metric


@dataclass(frozen=True)
class ImportCase(Case):
    """Its first call is the import."""

    kind: str = "import"
    backward: bool = False

    metrics = extra_metrics = (Metric.PEAKMEM_TOTAL_FORWARD, Metric.FIRST_CALL)
    least_threshold = 0.25  # a process gives only one sample
    elements = 0

    def __hash__(self) -> int:
        return hash(self.label)


@dataclass(frozen=True, kw_only=True)
class _WithWorkers(CodeCase):
    starts_processes = True

    def __hash__(self) -> int:
        return hash(self.label)


def _code(label: str, benchmark: str, *combination: str) -> CodeCase:
    return CodeCase(operator_of(label), label, {}, benchmark=benchmark, combination=combination)


FRAMEWORK = Category("framework", "The framework around the operators: Gluon, data, arrays, files and the import.", [
    _code("Block/plain", "training.SmallBlock.time_call", "'plain'"),
    _code("Block/hybridized", "training.SmallBlock.time_call", "'hybridized'"),
    _code("Trainer/step", "training.Training.time_step"),
    _code("DataLoader/epoch", "training.Loading.time_epoch"),
    _WithWorkers("DataLoader", "DataLoader/two_workers", {}, benchmark="pipelines.Workers.time_epoch"),
    _code("ImageRecordIter/epoch", "pipelines.Records.time_epoch"),
    _code("imdecode/jpeg_256x256", "pipelines.Decoding.time_imdecode"),
    _code("KVStore/push_pull", "training.LocalStore.time_push_and_pull"),
    _code("NDArray/index", "arrays.Indexing.time_index"),
    _code("NDArray/assign", "arrays.Indexing.time_assign"),
    _code("NDArray/asnumpy", "arrays.Copying.time_asnumpy"),
    _code("NDArray/from_numpy", "arrays.Copying.time_from_numpy"),
    _code("NDArray/save", "arrays.Files.time_save"),
    _code("NDArray/load", "arrays.Files.time_load"),
    ImportCase("import", "import/mxnet", {}),
], Suite.MODELS)
