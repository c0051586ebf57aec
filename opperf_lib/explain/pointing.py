"""Which settings the evidence of a regression points to. Only those are tried as remedies."""

from opperf_lib.compare.explanation import Explanation
from opperf_lib.explain import summary
from opperf_lib.explain.parts import OUTSIDE_ONEDNN
from opperf_lib.protocol.probes import NO_OPERATOR
from opperf_lib.tuning import settings
from opperf_lib.tuning.settings import Lever, Setting

_MUCH = 0.25  # of the change


def settings_for(explanation: Explanation) -> list[Setting]:
    kernels = explanation.kernels.parts if explanation.kernels else ()
    in_onednn = sum(explanation.share(part) for part in kernels if part.name != OUTSIDE_ONEDNN)
    named = {cause.name for cause in explanation.causes}
    in_named_code = any(cause.evidence == "python_functions" for cause in explanation.causes)
    around = any(lead.part.name == NO_OPERATOR for lead in summary.leads_of(explanation, explanation.operators))
    pointed = {
        Lever.ONEDNN: in_onednn >= _MUCH,
        Lever.MALLOC: "page faults" in named,
        Lever.ENGINE: (around or "waiting" in named) and not in_named_code,
    }
    return [setting for setting in settings.BUILT_IN if pointed.get(setting.lever)]
