"""The stream of one operator's draws, which the seed and the operator's cases decide."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from random import Random

from opperf_lib import catalog
from opperf_lib.catalog.case import ANY, POSITIVE, SMALL, Case, Domain, Layout, Suite, Tensor
from opperf_lib.catalog.families import families_of
from opperf_lib.catalog.labels import content_label
from opperf_lib.sweeping.drawing import declared, tied
from opperf_lib.sweeping.drawing.dice import Dice, nearby

RANGES = {"positive": POSITIVE, "negative": Domain(-2, -0.5), "small": SMALL, "wide": Domain(-16, 16)}
_FLOATS, _INTEGERS = ("float64", "float16"), ("int32", "int64", "uint8")
_USUALLY_AT_LEAST = 2000  # elements; a smaller call times little but the dispatch
# A large draw costs as much as twenty middling ones, and most kernels are chosen alike for both.
_AT_MOST, _CHANCES = (2**15, 2**17, 2**19), (60, 28, 12)
_ATTEMPTS = 80
_MOST_HALVES = 2**15  # elements; a CPU takes a hundred times as long over float16
_MOST_CHANNELS_OF_A_LAYOUT = 64  # it takes a Convolution to make one
_MOST_ELEMENTS_AS_GIVEN = 2**22


@dataclass(frozen=True)
class Draw:
    case: Case
    seed: str = ""  # the label of the case that it was made from
    rolled: Mapping[str, int] = field(default_factory=dict)


class Drawer:
    def __init__(self, cases: Sequence[Case], seed: int, *, with_dtypes: bool = True) -> None:
        """`cases` are of one operator. A user's own are drawn first as they are, and a grid is all that is drawn."""
        self.operator, self.label = cases[0].operator, cases[0].label
        self.families = families_of(self.operator)
        own = [case for case in cases if not catalog.is_built_in(case)]
        as_given = (case for case in own if case.grid or case.elements <= _MOST_ELEMENTS_AS_GIVEN)
        self._as_given = [Draw(_as_drawn(_fixed(case)), case.label) for case in as_given]
        usable = [_fixed(case) for case in cases if not case.grid]
        self._seeds = [case for case in usable if case.elements > 1 and case.suite is not Suite.LARGE] or usable
        self._with_dtypes = with_dtypes
        self._with_layouts = any(one.layout is not Layout.PLAIN for case in cases for one in case.inputs.values())
        # Two streams, so that what the clock suggests never changes what is explored.
        self._exploring, self._following = (Random(f"{seed} {self.operator} {name}") for name in ("any", "near"))
        self._seen = {draw.case.label for draw in self._as_given}

    @property
    def given_left(self) -> int:
        """How many of a user's own cases are still to come as they are."""
        return len(self._as_given)

    def any(self) -> Draw | None:
        """None once it finds no new call."""
        return self._as_given.pop(0) if self._as_given else self._new(lambda: Dice(self._exploring), self._exploring)

    def near(self, draw: Draw) -> Draw | None:
        random = self._following
        return self._new(lambda: Dice(random, nearby(draw.rolled, random)), random)

    def such_that(self, holds: Callable[[Case], bool]) -> Draw | None:
        """A draw like those of `any`, of which this is true."""
        return self._new(lambda: Dice(self._following), self._following, holds, attempts=10 * _ATTEMPTS)

    def _new(
        self,
        new_dice: Callable[[], Dice],
        random: Random,
        holds: Callable[[Case], bool] = lambda _: True,
        attempts: int = _ATTEMPTS,
    ) -> Draw | None:
        least = _USUALLY_AT_LEAST if random.random() < 0.85 else 1
        [most] = random.choices(_AT_MOST, _CHANCES)
        for attempt in range(attempts if self._seeds else 0):
            dice, is_picky = new_dice(), attempt < attempts / 2
            seed = dice.pick("case", self._seeds)
            if _is_sparse(seed) and is_picky and not dice.one_in("sparse", 3):
                continue
            case = self._shaped(seed, dice, most if is_picky else None)
            if case is None or (is_picky and case.elements < least):
                continue
            case = self._filled(case, dice)
            if holds(case) and (case := _as_drawn(case)).label not in self._seen:
                self._seen.add(case.label)
                return Draw(case, seed.label, dice.rolled)
        return None

    def _shaped(self, seed: Case, dice: Dice, most_elements: int | None) -> Case | None:
        fitting = [family for family in self.families if declared.fits(family, seed)]
        # A user's own shapes matter most to them, so half of the draws stay near those.
        if fitting and (catalog.is_built_in(seed) or dice.one_in("declared", 2)):
            return declared.draw(dice.pick("family", fitting), seed, dice, most_elements or max(_AT_MOST))
        return tied.draw(seed, dice, most_elements or _MOST_ELEMENTS_AS_GIVEN)

    def _filled(self, case: Case, dice: Dice) -> Case:
        """The same shapes, now and then in another dtype, range of values or layout."""
        inputs, dtype = dict(case.inputs), case.dtype
        is_free = not inputs or any(one.dtype is None for one in inputs.values())
        if self._with_dtypes and is_free and dtype is None and dice.one_in("other dtype", 5):
            integers = _INTEGERS if any(family.takes_integers for family in self.families) else ()
            dtype = dice.pick("dtype", (*_FLOATS, *_FLOATS, *integers))
            if dtype == "float16" and _elements_in_all(case) > _MOST_HALVES:
                dtype = "float64"
        if dtype not in _INTEGERS and dice.one_in("other values", 5):
            domain = dice.pick("values", list(RANGES.values()))
            inputs = {name: replace(one, domain=domain) if one.domain == ANY else one for name, one in inputs.items()}
        if self._with_layouts:
            wanted = dtype is None and dice.one_in("layout", 5)
            first = next(iter(inputs.values()))
            inputs = {name: _laid_out(one, wanted and one.shape == first.shape) for name, one in inputs.items()}
        return replace(case, inputs=inputs, dtype=dtype, backward=case.backward and dtype not in _INTEGERS)


def _is_sparse(case: Case) -> bool:
    """Such a case is drawn from less often, since it is slow to bind and takes few shapes."""
    return any(one.storage != "default" for one in case.inputs.values())


def _elements_in_all(case: Case) -> int:
    return max(case.elements, sum(one.size for one in case.inputs.values()))


def _laid_out(tensor: Tensor, as_convolution: bool) -> Tensor:
    can_be = len(tensor.shape) == 4 and tensor.shape[1] <= _MOST_CHANNELS_OF_A_LAYOUT and tensor.storage == "default"
    return replace(tensor, layout=Layout.CONVOLUTION if as_convolution and can_be else Layout.PLAIN)


def _fixed(case: Case) -> Case:
    """A plain case with one shape for each input, and its values as a case file gives them back."""
    inputs = {
        name: replace(one, smallest=None, values=one.values and tuple(map(float, one.values)))
        for name, one in case.inputs.items()
    }
    return replace(case.brief, inputs=inputs)


def _as_drawn(case: Case) -> Case:
    """Its label is the one that it has when read back from a case file."""
    return replace(case, label=content_label(case), origin=None, calls=None, suite=Suite.FULL)
