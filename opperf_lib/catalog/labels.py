"""Labels for users' cases. They name a series for good, so the recipe never changes."""

import hashlib
import json

from opperf_lib import catalog
from opperf_lib.catalog.case import Case, shape_text


def operator_label(operator: str) -> str:
    """One spelling however the name was typed: the catalogue's, or else lower case."""
    if operator in catalog.OPERATORS:
        return operator
    alike = (known for known in catalog.OPERATORS if known.lower() == operator.lower())
    return max(alike, default=operator.lower())


def content_label(case: Case) -> str:
    """The first shape and a digest of the rest, so that a changed case starts a new series."""
    tensors = [
        [name.lower(), one.shape, float(one.domain.low), float(one.domain.high), one.domain.whole,
         one.domain.structure, one.dtype, one.values, one.storage, float(one.density)]
        for name, one in case.inputs.items()
    ]  # fmt: skip
    content = json.dumps([tensors, dict(case.attrs), case.dtype, case.train, case.out], sort_keys=True)
    digest = hashlib.sha256(content.lower().encode()).hexdigest()[:6]
    shape = next((f"{shape_text(one.shape)}_" for one in case.inputs.values()), "")
    return f"{operator_label(case.operator)}/{shape}{digest}"
