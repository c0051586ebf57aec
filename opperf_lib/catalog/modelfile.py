"""Makes a case of an exported model, and checks it and its input shapes before MXNet is given them."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from opperf_lib.catalog import samples, shapes
from opperf_lib.catalog.case import Shape, Static, Tensor
from opperf_lib.catalog.model import Form, ModelCase, model_case
from opperf_lib.errors import BadInput
from opperf_lib.records import parse_dtype
from opperf_lib.system import files

MOST_BYTES = 100 * files.MEGABYTE
MOST_NODES = 200_000


@dataclass(frozen=True)
class ListedModel:
    """An entry of `models` in asv.conf.json."""

    file: str
    shapes: dict[str, list[int | str] | str] = field(default_factory=dict)
    fuse: bool = False
    name: str | None = None
    inputs: dict[str, str] = field(default_factory=dict)
    weights: str | None = None
    imports: tuple[str, ...] = ()
    static: Static = Static.SHAPE


def read_listed(entries: Iterable[ListedModel], root: Path) -> list[ModelCase]:
    cases: dict[str, ModelCase] = {}
    for entry in entries:
        try:
            inputs = {name: parse_input(shape_as_typed(shape)) for name, shape in entry.shapes.items()}
            if not (inputs or entry.inputs):
                raise BadInput('"shapes" or "inputs" needs each input of the model, as in {"data": [1, 3, 224, 224]}.')
            if entry.name is not None and not re.fullmatch(r"[\w.+-]{1,100}", entry.name):
                raise BadInput('a "name" is at most 100 letters, digits and the signs . + - _')
        except BadInput as error:
            raise BadInput(f'"models", {entry.file}: {error}') from None
        case = read_model(
            root / entry.file,
            inputs,
            fuse=entry.fuse,
            name=entry.name,
            weights=root / entry.weights if entry.weights else None,
            values={name: root / file for name, file in entry.inputs.items()},
            imports=[root / module for module in entry.imports],
        )
        case = replace(case, static=entry.static)
        if cases.setdefault(case.label, case) is not case:
            raise BadInput(f'"models": two entries would be labelled {case.label}. Give one a "name".')
    return list(cases.values())


def read_model(
    path: Path,
    inputs: Mapping[str, Tensor],
    *,
    fuse: bool = False,
    name: str | None = None,
    weights: Path | None = None,
    values: Mapping[str, Path] | None = None,
    imports: Sequence[Path] = (),
) -> ModelCase:
    """`values` has the files of the inputs that are not drawn."""
    prefix = prefix_of(path)
    graph = read_graph(path)
    for file in filter(None, [weights, *imports]):
        if not file.is_file():
            raise BadInput(f"{file}: no such file.")
    inputs, real = samples.read(values or {}, inputs)
    try:
        case = model_case(name or prefix, graph, inputs, Form.FUSED if fuse else Form.PLAIN)
    except (LookupError, TypeError, AttributeError, RecursionError):
        raise BadInput(f'{path}: the "subgraphs" of a node are not graphs.') from None
    weights = weights.absolute() if weights else weights_beside(path)
    modules = tuple(module.absolute() for module in imports)
    return replace(case, weights=weights, samples=real, imports=modules, origin=str(path))


def prefix_of(path: Path) -> str:
    return path.stem.removesuffix("-symbol")


def variables_in(path: Path) -> set[str]:
    return {node["name"] for node in json.loads(read_graph(path))["nodes"] if node["op"] == "null"}


def weights_beside(path: Path) -> Path | None:
    """NET-0012.params of the last epoch, or else NET.params."""
    pattern = re.compile(rf"{re.escape(prefix_of(path))}(?:-(\d{{4,9}}))?\.params")
    epochs = {int(match[1] or -1): file for file in path.parent.iterdir() if (match := pattern.fullmatch(file.name))}
    return epochs[max(epochs)].absolute() if epochs else None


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


def parse_inputs(texts: Iterable[str]) -> dict[str, Tensor]:
    inputs = {}
    for text in texts:
        name, equals, shape = text.partition("=")
        if not (equals and name.strip()):
            raise BadInput(f'no shape in "{text[:100]}": write it as data=1,3,224,224.')
        inputs[name.strip()] = parse_input(shape)
    return inputs


def parse_input(text: str) -> Tensor:
    """A shape, and a dtype where it matters: `8,128:int32`."""
    sides, _, dtype = text.partition(":")
    return replace(shapes.parse(sides), dtype=parse_dtype(dtype) if dtype else None)


def shape_as_typed(given: Sequence[int | str] | str) -> str:
    return given if isinstance(given, str) else ",".join(map(str, given))


def parse_shapes(texts: Iterable[str]) -> dict[str, Shape]:
    return {name: tensor.shape for name, tensor in parse_inputs(texts).items()}
