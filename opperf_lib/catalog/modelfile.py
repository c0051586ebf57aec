"""Checks an exported model and its input shapes before MXNet is given them."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

from opperf_lib import files
from opperf_lib.catalog.case import Shape
from opperf_lib.errors import BadInput

MOST_BYTES = 100 * files.MEGABYTE
MOST_NODES = 200_000


def read_graph(path: Path) -> str:
    hint = "Give the NET-symbol.json that export() writes."
    if path.suffix == ".params":
        raise BadInput(f"{path}: these are a model's weights. {hint}")
    text = files.read_text(path, MOST_BYTES)
    try:
        graph = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path}: not valid JSON: {error}. {hint}") from None
    nodes = graph.get("nodes") if isinstance(graph, dict) else None
    if not isinstance(nodes, list) or not nodes:
        raise BadInput(f"{path}: it holds no graph. {hint}")
    if len(nodes) > MOST_NODES:
        raise BadInput(f"{path}: more than the limit of {MOST_NODES:,} nodes.")
    for number, node in enumerate(nodes):
        if not _is_node(node, number):
            raise BadInput(f"{path}, node {number}: it needs an op, a name, and inputs among the earlier nodes.")
    return text


def _is_node(node: object, number: int) -> bool:
    match node:
        case {"op": str(), "name": str(), "inputs": list(links)}:
            sources = [link[0] if isinstance(link, list) and link else None for link in links]
            return all(isinstance(source, int) and 0 <= source < number for source in sources)
    return False


def parse_shapes(texts: Iterable[str]) -> dict[str, Shape]:
    shapes = {}
    for text in texts:
        match = re.fullmatch(
            r"\s*([^=]+?)\s*=\s*[(\[]?((?:\s*[1-9]\d{0,17}\b\s*,?)+)\s*[)\]]?\s*",
            re.sub(r"(?<=\d)x(?=\d+(x\d+)*$)", ",", text),
        )
        if not match:
            raise BadInput(f'no shape in "{text}": write it as data=1,3,224,224.')
        shapes[match[1]] = tuple(map(int, re.findall(r"\d+", match[2])))
    return shapes
