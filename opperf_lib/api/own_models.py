"""Makes cases of the models that a command names: several side by side, or one for each side."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from opperf_lib.api.keywords import flag_of, words
from opperf_lib.catalog import modelfile, samples
from opperf_lib.catalog.case import Case, Hybridizing, Static
from opperf_lib.catalog.model import Form, ModelCase
from opperf_lib.errors import BadInput, suggestion
from opperf_lib.wording import counted

_SIDES = ("base_", "head_")
_OF_A_SIDE = [f"{side}{key}" for key in ("model", "weights", "fuse", "static") for side in _SIDES]
KEYWORDS = ("model", "shape", "input", "weights", "fuse", "static", "import_", *_OF_A_SIDE)
_OF_ANY_MODEL = ("static", "base_static", "head_static", "base_fuse", "head_fuse")  # a built-in one takes these too


@dataclass(frozen=True)
class OwnModels:
    given: Mapping[str, Any]

    def __bool__(self) -> bool:
        return any(self.given.get(key) for key in KEYWORDS if key not in _OF_ANY_MODEL)

    def hybridized(self, chosen: Sequence[Case]) -> Sequence[Case]:
        """Built-in and listed models, run as each side is asked to run them."""
        if not (key := next((key for key in _OF_ANY_MODEL if self.given.get(key)), None)):
            return chosen
        if not any(case.hybridizing for case in chosen):
            raise BadInput(f"{flag_of(key)} needs a model: give --model, or choose one with --op.")
        return [case.hybridized(*(self._way(side, case.hybridizing) for side in _SIDES)) for case in chosen]

    def ways_apart(self) -> tuple[str | None, str | None]:
        return _ways_apart(*(self._way(side) for side in _SIDES))

    def _way(self, side: str, usual: Hybridizing | None = None) -> Hybridizing:
        usual = usual or Hybridizing()
        static = str(self.given.get(f"{side}static") or self.given.get("static") or usual.static).lower()
        if static not in list(Static):
            raise BadInput(f'--static takes {", ".join(Static)}, not "{static}".{suggestion(static, Static)}')
        return Hybridizing(bool(self.given.get(f"{side}fuse") or usual.fuse), Static(static))

    def cases(self) -> list[ModelCase]:
        files = list(dict.fromkeys(map(Path, words(self.given.get("model")))))
        has_sides = any(self.given.get(key) for key in _OF_A_SIDE)
        if len(files) > 1 and (has_sides or self.given.get("weights")):
            raise BadInput("--weights, and the options of one side, go with one --model alone.")
        if not (files or has_sides) or not (self._typed("shape") or self._typed("input")):
            raise BadInput(
                "--model and --shape go together, as in --model net-symbol.json --shape data=1,3,224,224; "
                "or give real values, as in --input data=images.npy."
            )
        if has_sides:
            base, head = (self._of_side(side, files) for side in _SIDES)
            are_one = (base, base.weights) == (head, head.weights)
            return [replace(head, with_agreement=True) if are_one else head.against(base)]
        if len(files) == 1:
            return [self._read(files[0], self._typed("shape"), self._typed("input"))]
        shapes, values = (_dealt(self._typed(key), files) for key in ("shape", "input"))
        return [self._read(file, shapes[file], values[file], name=name) for file, name in _names(files).items()]

    def options(self) -> Iterator[str]:
        """The words that give these models again."""
        for key in KEYWORDS:
            flag = flag_of(key)
            if key.endswith("fuse"):
                yield from [flag] if self.given.get(key) else []
            else:
                yield from (word for value in self._typed(key) for word in (flag, value))

    def _typed(self, key: str) -> tuple[str, ...]:
        given = self.given.get(key)
        if isinstance(given, Mapping):
            as_text = modelfile.shape_as_typed if key == "shape" else str
            return tuple(f"{name}={as_text(value)}" for name, value in given.items())
        return words(given)

    def _of_side(self, side: str, files: Sequence[Path]) -> ModelCase:
        file = self.given.get(f"{side}model") or next(iter(files), None)
        if not file:
            raise BadInput(f"the {side[:-1]} has no model: give --{side[:-1]}-model, or --model for both sides.")
        return self._read(Path(file), self._typed("shape"), self._typed("input"), side)

    def _read(
        self, file: Path, shapes: Sequence[str], values: Sequence[str], side: str = "", name: str | None = None
    ) -> ModelCase:
        weights = self.given.get(f"{side}weights") or self.given.get("weights")
        model = modelfile.read_model(
            file,
            modelfile.parse_inputs(shapes),
            fuse=bool(self.given.get(f"{side}fuse") or self.given.get("fuse")),
            name=name,
            weights=Path(weights) if weights else None,
            values=samples.parse_files(values),
            imports=[Path(module) for module in self._typed("import_")],
        )
        return replace(
            model, static=self._way(side).static, with_agreement=self.given.get("least_agreement") is not None
        )


def side_names(model: ModelCase) -> tuple[str | None, str | None]:
    """What sets each side's model apart, as briefly as will do."""
    base, head = model.sides
    if base is head:
        return None, None
    graphs = _told_apart(Path(base.origin or ""), Path(head.origin or ""))
    if graphs[0]:
        names = [name.removesuffix(".json").removesuffix("-symbol") for name in graphs]
    else:
        names = list(_told_apart(*(side.weights or Path("drawn weights") for side in (base, head))))
    if base.form is not head.form:
        names = [f"{name} {side.form}".strip() for name, side in zip(names, (base, head), strict=True)]
    statics = _ways_apart(*(Hybridizing(static=side.static) for side in (base, head)))
    names = [f"{name} {static or ''}".strip() for name, static in zip(names, statics, strict=True)]
    return names[0] or None, names[1] or None


def _ways_apart(base: Hybridizing, head: Hybridizing) -> tuple[str | None, str | None]:
    def apart(own: Hybridizing, other: Hybridizing) -> str | None:
        form = [Form.FUSED if own.fuse else Form.PLAIN] * (own.fuse != other.fuse)
        return ", ".join([*form, *[f"static {own.static}"] * (own.static != other.static)]) or None

    return apart(base, head), apart(head, base)


def notes_on(model: ModelCase) -> Iterator[str]:
    base, head = model.sides
    before, after = (f"those of {side.weights.name}" if side.weights else "drawn at random" for side in (base, head))
    if base.weights == head.weights:
        yield f"{model.label} is the whole graph. Its weights are {after}."
    else:
        yield f"{model.label} is the whole graph. The base's weights are {before}, and the head's {after}."
    if bool(base.weights) != bool(head.weights):
        yield "So their answers cannot agree. Give both sides their weights, with --weights or each side's own."
    for name, one in model.samples.items():
        turns = f", used in turn as {one.batches} batches" if one.batches > 1 else ""
        yield f"{name} has the {counted(one.count, 'sample')} of {one.file.name}{turns}."


def _told_apart(base: Path, head: Path) -> tuple[str, str]:
    if base == head:
        return "", ""
    return (base.name, head.name) if base.name != head.name else (str(base), str(head))


def _names(files: Sequence[Path]) -> dict[Path, str]:
    """Two files of one name are told apart by their folders."""
    counts = Counter(map(modelfile.prefix_of, files))
    names = {file: modelfile.prefix_of(file) for file in files}
    names |= {file: f"{file.absolute().parent.name}-{name}" for file, name in names.items() if counts[name] > 1}
    if len(set(names.values())) < len(names):
        raise BadInput("two of the models would have one label. Rename a file, or its folder.")
    return names


def _dealt(texts: Sequence[str], files: Sequence[Path]) -> dict[Path, list[str]]:
    """An input goes to every model that has its name. Given once for each of those, they take one each, in order."""
    by_name, variables = defaultdict(list), {file: modelfile.variables_in(file) for file in files}
    for text in texts:
        by_name[text.partition("=")[0].strip()].append(text)
    dealt: dict[Path, list[str]] = {file: [] for file in files}
    for name, given in by_name.items():
        takers = [file for file in files if name in variables[file]] or files  # a wrong name is refused with a hint
        if len(given) not in (1, len(takers)):
            raise BadInput(
                f'"{name}" is given {len(given)} times for {len(takers)} models. Give it once, or once for each.'
            )
        for position, file in enumerate(takers):
            dealt[file].append(given[position % len(given)])
    return dealt
