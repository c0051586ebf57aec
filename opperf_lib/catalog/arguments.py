"""How the names of a case's inputs and attributes say where each goes in a call."""

import re
from collections.abc import Iterable, Mapping
from typing import TypeVar

Value = TypeVar("Value")

BY_POSITION = re.compile(r"args\d*")
_LISTED = re.compile(r"(.+)\[\d+\]")


def listed(name: str, members: Iterable[Value]) -> dict[str, Value]:
    """The inputs that make one argument, a list of arrays: `seq[0]`, `seq[1]` and so on."""
    return {f"{name}[{position}]": member for position, member in enumerate(members)}


def argument_of(input_name: str) -> str:
    member = _LISTED.fullmatch(input_name)
    return member[1] if member else input_name


def gathered(inputs: Mapping[str, Value]) -> dict[str, Value | list[Value]]:
    """Groups the inputs by argument, so that the members of a list are together again."""
    return {
        argument: inputs[argument]
        if argument in inputs
        else [member for name, member in inputs.items() if argument_of(name) == argument]
        for argument in dict.fromkeys(map(argument_of, inputs))
    }


def in_call_order(names: Iterable[str]) -> list[str]:
    """`args0`, `args1` and so on take the places that they name; other names fill the rest, in their own order."""
    names = list(names)
    places = {name: int(name.removeprefix("args")) for name in names if re.fullmatch(r"args\d{1,9}", name)}
    ordered = [name for name in names if name not in places]
    for name in sorted(places, key=places.__getitem__):
        ordered.insert(places[name], name)
    return ordered
