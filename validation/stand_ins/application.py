"""A small application's repository: some code, a model, and a pinned dependency, each of which a commit can slow."""

import json
from pathlib import Path

from opperf_lib.builds.git import git
from validation.stand_ins.packages import package_wheel
from validation.stand_ins.repository import commit_files

MODEL = {"file": "../models/net-symbol.json", "shapes": {"data": [64, 256]}}
BENCHMARKS = """import mxnet as mx
import shop


class Serving:
    def time_rank(self):
        shop.rank(mx.nd.ones((64, 64)))

    def time_read(self):
        shop.read("some words " * 50)
"""
_CODE = """import mxnet as mx
import tidy


def rank(scores):
    for _ in range({sorts}):
        order = mx.nd.argsort(scores)
    return order


def read(text):
    return tidy.split(text)
"""
_TIDY = "def split(text):\n    for _ in range({passes}):\n        words = [word.lower() for word in text.split()]\n    return words\n"
_PROJECT = """[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"

[project]
name = "shop"
version = "1"
dependencies = {needs}
"""


class Shop:
    def __init__(self, folder: Path, *, is_package: bool = False) -> None:
        """pip finds its dependency in `index`."""
        self.path, self.index, self._is_package = folder / "shop", folder / "index", is_package
        for version, passes in (("1.0", 20), ("2.0", 100)):
            package_wheel(self.index, f"tidy-{version}", {"tidy.py": _TIDY.format(passes=passes)}, ["mxnet>=1.5"])
        git("init", "--quiet", "--initial-branch=main", self.path)
        self.first = commit_files(self.path, "Start", self.code(2) | self.model(256) | self.pin("1.0"))

    def commit(self, message: str, files: dict[str, str]) -> str:
        return commit_files(self.path, message, files)

    def code(self, sorts: int) -> dict[str, str]:
        return {"src/shop.py" if self._is_package else "shop.py": _CODE.format(sorts=sorts)}

    def pin(self, version: str) -> dict[str, str]:
        needs = ["mxnet>=1.8,<2", f"tidy=={version}"]
        if self._is_package:
            return {"pyproject.toml": _PROJECT.format(needs=json.dumps(needs))}
        return {"requirements.txt": "\n".join(needs)}

    def model(self, units: int) -> dict[str, str]:
        nodes: list[dict[str, object]] = [{"op": "null", "name": name, "inputs": []} for name in ("data", "w1", "w2")]
        for name, size, data, weight in (("hidden", units, 0, 1), ("scores", 10, 3, 2)):
            attrs = {"num_hidden": str(size), "no_bias": "True"}
            nodes.append(
                {"op": "FullyConnected", "name": name, "attrs": attrs, "inputs": [[data, 0, 0], [weight, 0, 0]]}
            )
        graph = {
            "nodes": nodes,
            "arg_nodes": [0, 1, 2],
            "heads": [[4, 0, 0]],
            "attrs": {"mxnet_version": ["int", 10901]},
        }
        return {"models/net-symbol.json": json.dumps(graph)}
