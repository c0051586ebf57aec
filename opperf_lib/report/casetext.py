"""Writes cases in the form that `--cases` reads."""

from collections.abc import Iterable
from typing import Any

import tomli_w

from opperf_lib import catalog
from opperf_lib.catalog.arguments import gathered
from opperf_lib.catalog.case import Case, Layout, Tensor
from opperf_lib.catalog.casefile import DOMAINS
from opperf_lib.catalog.kinds import KINDS, OPERATOR
from opperf_lib.report.terminal import plain


def render(cases: Iterable[Case], notes: Iterable[str] = ()) -> str:
    """A case file cannot hold every kind of case, so the others are named in comments."""
    return "".join(f"# {plain(note)}\n" for note in notes) + "\n".join(
        f"[[case]]\n{_entry(case)}" if KINDS[case.kind].in_case_files else f"# Not an operator's call: {case.label!r}\n"
        for case in cases
    )


def on_one_line(case: Case) -> str:
    """A case as `--call` takes it. It is one whose label follows from its content."""
    return ", ".join(line for line in _entry(case).splitlines() if not line.startswith("label = "))


def _entry(case: Case) -> str:
    fields = {
        "operator": case.operator,
        "kind": None if case.kind == OPERATOR else case.kind,
        "label": None if catalog.is_built_in(case) else case.label,  # a copy may not take a built-in label
        "calls": case.calls,
        "dtype": case.dtype,
        "backward": None if case.backward else False,
        "train": case.train or None,
        "check_outputs": None if case.check_outputs else False,
        "out": case.out or None,
        "inputs": {name: _argument(given) for name, given in gathered(case.inputs).items()},
        "attrs": dict(case.attrs) or None,
    }
    return "".join(f"{key} = {_inline(value)}\n" for key, value in fields.items() if value is not None)


def _argument(given: Tensor | list[Tensor]) -> object:
    return tuple(map(_tensor, given)) if isinstance(given, list) else _tensor(given)


def _tensor(tensor: Tensor) -> object:
    shape = tuple(most if least == most else f"{least}..{most}" for least, most in tensor.spans)
    if tensor == Tensor(tensor.shape, smallest=tensor.smallest):
        return shape
    domain = tensor.domain
    alike = [
        name for name, known in DOMAINS.items() if (known.whole, known.structure) == (domain.whole, domain.structure)
    ]
    exact = next((name for name in alike if DOMAINS[name] == domain and name != "index"), None)
    fields = {
        "shape": shape,
        "domain": exact or ("index" if "index" in alike else alike[0]),
        "range": None if exact else (domain.low, domain.high),
        "dtype": tensor.dtype,
        "values": tensor.values,
        "storage": None if tensor.storage == "default" else tensor.storage,
        "density": None if (tensor.density, tensor.storage) == (1, "default") else tensor.density,
        "gradient": tensor.gradient,
        "layout": None if tensor.layout is Layout.PLAIN else str(tensor.layout),
    }
    return {key: value for key, value in fields.items() if value is not None}


def _inline(value: Any) -> str:
    """tomli-w would give every number of a shape a line of its own."""
    if isinstance(value, dict):
        pairs = (f"{tomli_w.dumps({key: 0}).rpartition(' = ')[0]} = {_inline(item)}" for key, item in value.items())
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, tuple):
        return f"[{', '.join(map(_inline, value))}]"
    return tomli_w.dumps({"value": "None" if value is None else value}).removeprefix("value = ").strip()
