"""A copy of a release in which one operator's cost depends on variables, and on what other processes do."""

from pathlib import Path

from validation.stand_ins.planting import planted_copy

_PLANTER = Path(__file__).with_name("situational_faults.py.txt")


def situational_copy(folder: Path, operator: str, seconds: float = 0.0) -> Path:
    """With PLANTED_LOCK=FILE, processes make the call one at a time. PLANTED_CURE=1 spares it the `seconds`."""
    module = planted_copy(folder, {}, linked=True) / "mxnet" / "__init__.py"
    with module.open("a") as source:
        source.write(f"{_PLANTER.read_text()}_plant_by_situation({operator!r}, {seconds!r})\n")
    return folder
