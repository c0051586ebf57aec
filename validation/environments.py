"""Whether a maintained fork's wheels, the Gluon toolkits and an application's commits can be measured as they are."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from validation.commands import call, configure, report, workspace
from validation.stand_ins import packages
from validation.stand_ins.application import BENCHMARKS, MODEL, Shop

_POOLING = """[[case]]
operator = "Pooling"
label = "mid"
inputs = { data = [4, 3, 64, 64] }
attrs = { kernel = [2, 2], pool_type = "max" }
"""
_BERT = """import gluonnlp as nlp
import mxnet as mx


class Bert:
    def setup(self):
        if not hasattr(self, "net"):
            vocabulary = nlp.vocab.BERTVocab(nlp.data.count_tokens(map(str, range(1000))))
            self.net, _ = nlp.model.get_model(
                "bert_12_768_12", dataset_name=None, vocab=vocabulary, pretrained=False, use_decoder=False,
                use_classifier=False,
            )
            self.net.initialize()
            self.words, self.types = mx.nd.ones((1, 16)), mx.nd.zeros((1, 16))

    def time_encode(self):
        self.net(self.words, self.types)
"""
_DETECTOR = """import gluoncv
import mxnet as mx


class Detector:
    def setup(self):
        if not hasattr(self, "net"):
            self.net = gluoncv.model_zoo.get_model("yolo3_mobilenet1.0_voc", pretrained=False, pretrained_base=False)
            self.net.initialize()
            self.net.hybridize()
            self.image = mx.nd.random.uniform(shape=(1, 3, 160, 160))

    def time_detect(self):
        self.net(self.image)
"""
_DEEP_AR = """import numpy as np
from gluonts.dataset.common import ListDataset
from gluonts.mx import DeepAREstimator, Trainer


class DeepAr:
    def setup(self):
        self.data = ListDataset([{"start": "2020-01-01", "target": np.arange(200.0) % 24}], freq="h")

    def time_epoch(self):
        trainer = Trainer(epochs=1, num_batches_per_epoch=3)
        DeepAREstimator(freq="h", prediction_length=8, batch_size=8, trainer=trainer).train(self.data)
"""


def modern_fork(scratch: Path) -> Iterator[str]:
    """Two commands, and no setting but a smaller choice of cases."""
    packages.blas_wheel(scratch / "index")
    for version, release in (("2.0.0+git9f00000", "1.8.0"), ("2.0.1+git1a2b3c4", "1.9.1")):
        packages.modern_fork_wheel(scratch / "wheels", version, release)
    call("opperf", "init", "perf", "--wheels", "wheels", cwd=scratch)
    (scratch / "perf/cases.toml").write_text(_POOLING)
    configure(scratch / "perf", suite=None, cases=["cases.toml"], pairs=4, explain_seconds=0)
    found = report("track", "--metric", "peakmem_backward", cwd=scratch / "perf", PIP_FIND_LINKS=str(scratch / "index"))
    [step] = found["comparisons"]
    yield f"measured {found['measured']} on Python {step['head']['python']}, with {', '.join(step['head']['packages'])}"
    yield f"{_verdicts(step)}; the site is there: {(scratch / 'perf/.asv/html/index.html').is_file()}"


def gluonnlp(scratch: Path) -> Iterator[str]:
    return _toolkit(scratch, _BERT, "gluonnlp==0.10.0")


def gluoncv(scratch: Path) -> Iterator[str]:
    return _toolkit(scratch, _DETECTOR, "gluoncv")


def gluonts(scratch: Path) -> Iterator[str]:
    return _toolkit(
        scratch, _DEEP_AR, "gluonts[mxnet]", "--with", "packaging"
    )  # it imports that, and does not declare it


def application(scratch: Path) -> Iterator[str]:
    shop = Shop(scratch)
    variables, folder = packages.only_from(shop.index), shop.path / "perf"
    call("opperf", "init", "perf", "--repo", ".", "--mxnet", "1.9.1", cwd=shop.path)
    (folder / "benchmarks/serving.py").write_text(BENCHMARKS)
    (folder / ".gitignore").write_text("/.asv/\n__pycache__/\n/results/\n")
    configure(folder, models=[MODEL], threshold="50%", pairs=6, explain_seconds=0, rechecks=0, baseline_steps=0)
    good = shop.commit("Track performance", {})
    only_times = ("--metric", "time_forward")
    call("opperf", "track", "--check", *only_times, cwd=folder, expect=(0,), **variables)
    faults = {
        "serving.Serving/time_rank": ("Sort more", shop.code(10)),
        "model/net": ("Widen the model", shop.model(2048)),
        "serving.Serving/time_read": ("Update tidy", shop.pin("2.0")),
    }
    culprits = {case: shop.commit(*change) for case, change in faults.items()}
    tracked = report("track", f"{good}..main", "--check", *only_times, cwd=folder, expect=(1,), **variables)
    for step in tracked["comparisons"]:
        yield f"track, {step['head']['name']}: {_verdicts(step)}"
    for case, culprit in culprits.items():
        found = report("bisect", good, "main", "--op", case, *only_times, cwd=folder, expect=(0,), **variables)
        yield f"bisect names the commit behind {case}: {found['commits'] == [culprit]}. {found['explanations'][0]['summary']}"


def packaged_application(scratch: Path) -> Iterator[str]:
    """It is installed, its own requirements choose MXNet, and plain asv judges it."""
    shop = Shop(scratch, is_package=True)
    variables, folder = {"PIP_FIND_LINKS": str(shop.index)}, shop.path / "perf"
    call("opperf", "init", "perf", "--repo", ".", cwd=shop.path)
    (folder / "benchmarks/serving.py").write_text(BENCHMARKS)
    configure(folder, threshold="50%", pairs=4)
    shop.commit("Track performance", {})
    shop.commit("Sort more", shop.code(30))
    done = call("asv", "continuous", "main~1", "main", "--bench", "time_rank", cwd=folder, expect=(1,), **variables)
    yield f"asv continuous: {done.stdout.strip().splitlines()[-1]}"
    call("asv", "publish", cwd=folder)
    yield f"the site names the benchmark: {'Serving' in (folder / '.asv/html/index.html').read_text()}"


def _toolkit(scratch: Path, benchmark: str, requirement: str, *options: str) -> Iterator[str]:
    folder = workspace(scratch / "perf", "--with", requirement, *options)
    (folder / "benchmarks/mine.py").write_text(benchmark)
    found = report("compare", "1.8.0", "1.9.1", "--bench", "mine", "--pairs", 4, "--metric", "time_forward", cwd=folder)
    name = requirement.partition("=")[0].partition("[")[0]
    versions = ", ".join(f"{one} {found['head']['packages'][one]}" for one in (name, "numpy"))
    yield f"{versions}, among {len(found['head']['packages'])} packages: {_verdicts(found)}"


def _verdicts(comparison: Any) -> str:
    return "; ".join(
        f"{one['case']} {one['metric']} {one['verdict']} " + (f"{one['ratio']:.2f}" if one["ratio"] else one["reason"])
        for one in comparison["results"]
    )
