"""Hands a driver what a case computes: each batch's outputs, or what each layer adds to them."""

import zlib
from typing import Any

from opperf_lib.measure.outputs import on_host
from opperf_lib.measure.workload import Pass, Workload
from opperf_lib.protocol import answers


class Answering:
    def __init__(self) -> None:
        self._listed: list[answers.Values] = []

    def answer(self, question: answers.Question[Any], workload: Workload, timed: Pass) -> object:
        match question:
            case answers.AnswerBatch(number):
                outputs = tuple(map(_values, workload.outputs_for(number, timed)))
                return answers.Batch(outputs, is_last=number + 1 >= workload.batches)
            case answers.ListParts(backward):
                parts = workload.parts(timed, backward=backward)
                self._listed = [_values(array) for _, _, array in parts]
                return tuple(
                    answers.Part(name, operator, zlib.crc32(values.data))
                    for (name, operator, _), values in zip(parts, self._listed, strict=True)
                )
            case answers.FetchParts(positions):
                return tuple(self._listed[position] for position in positions)
        raise TypeError(f"unknown question {question!r}")


def _values(array: Any) -> answers.Values:
    flat = on_host(array)
    shape = tuple(array.shape) if flat.size == array.size else flat.shape  # of a huge one, only its start
    return answers.Values(shape, flat.dtype.str, flat.tobytes())
