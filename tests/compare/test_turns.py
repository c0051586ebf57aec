import math
import random

import pytest

from opperf_lib.compare import turns

pytestmark = pytest.mark.no_mxnet


def take_turns(noise, ratio=1.0, drift=1.0, most=400):
    draw = random.Random(1)
    first, second = [1.0], []
    while not turns.enough(first, second, most - len(second)):
        second.append(ratio * drift ** (2 * len(first) - 1) * math.exp(draw.gauss(0, noise)))
        first.append(drift ** (2 * len(first)) * math.exp(draw.gauss(0, noise)))
    return first, second


def test_a_steady_case_stops_early_and_a_noisy_one_uses_its_time():
    assert len(take_turns(0.002)[1]) < 10 < len(take_turns(0.05)[1]) < len(take_turns(0.5)[1]) == 400


def test_only_a_very_noisy_case_goes_into_overtime():
    def stops(noise):
        first, second = take_turns(noise, most=12)
        return turns.enough(first, second, seconds_left=0, overtime=1)

    assert stops(0.05)
    assert not stops(0.3)


def test_a_call_longer_than_its_time_still_gets_three_turns():
    assert len(take_turns(0.5, most=0)[1]) == 3


def test_a_machine_that_slows_down_all_the_while_does_not_move_the_ratio():
    assert turns.estimate(*take_turns(0, ratio=1.1, drift=1.05)).log_ratio == pytest.approx(math.log(1.1))


@pytest.mark.parametrize(("head", "stops"), [(1.1, True), (1.5, False), (0.6, False)])
def test_a_glance_ends_after_one_turn_only_where_the_sides_look_level(head, stops):
    assert turns.enough([1.0, 1.02], [head], seconds_left=1, leeway=0.2) is stops
