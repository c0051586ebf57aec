"""How a family of operators declares the calls that a sweep may make up."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto


class Axes(Enum):
    """An attribute that names axes of the first input."""

    ONE = auto()
    SOME = auto()  # perhaps all, by leaving the attribute out
    ORDER = auto()  # a permutation


Attribute = Axes | str | tuple[object, ...]


@dataclass(frozen=True)
class Family:
    """`operators` are names, globs, or `@category`. An operator may be in several families.

    `shapes` has one shape for each input in turn, or one for all, and after `->` that of a larger result:
    - A letter is a side. Letters and numbers may be added and multiplied, as in `g*c`.
    - `...` is a run of sides that the inputs share, and `~` is one that they broadcast.
    - `=` leaves an input as its case has it.

    An attribute is one of `Axes`, sides in letters (`"n"`, or `"(k k)"` for a list), or values to choose among,
    of which None leaves it out.
    """

    operators: str
    shapes: str
    attrs: Mapping[str, Attribute] = field(default_factory=dict)
    letters: Mapping[str, tuple[int, ...]] = field(default_factory=dict)  # those that take only these values
    verb: str = "chosen"  # what the operator does to its axes, for the words of a rule
    takes_integers: bool = False
    any_number: bool = False  # of inputs
    joins: bool = False  # the inputs differ along the axis
    indices_below: str = ""  # the letter that counts what an input of indices points at
