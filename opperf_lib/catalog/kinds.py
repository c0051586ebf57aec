"""The kinds of case. Each names its module in `measure/kinds/`, which only a measuring process may import."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Kind:
    module: str
    shares_process: bool = True  # false where a call may leave something behind that changes another case's time
    in_case_files: bool = True  # false where a case needs more fields than a case file has


OPERATOR = "operator"

KINDS = {
    OPERATOR: Kind("operator_call"),
    "model": Kind("whole_model", in_case_files=False),
    "code": Kind("python_code", shares_process=False, in_case_files=False),
    "script": Kind("whole_script", shares_process=False, in_case_files=False),
    "import": Kind("fresh_import", in_case_files=False),
}
