"""Versions up to 0.2 stored why a number is missing only in words. These are the words that they acted on."""

import re

_CODES = {
    "unknown_operator": re.compile(r'no operator "'),
    "does_not_fit": re.compile(r'(\S+|the model) has no \w+ "|the shapes? (of|do not) |that side takes no '),
    "no_gradient": re.compile(r".*no gradient"),
}


def code_in(reason: str) -> str | None:
    return next((code for code, words in _CODES.items() if words.match(reason)), None)
