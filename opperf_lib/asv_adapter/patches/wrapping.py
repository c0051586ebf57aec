"""How a patch takes the place of one of asv's functions."""

import functools
from collections.abc import Callable
from typing import Any


def wrap(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Replaces `owner.name` with a function that takes the original as its first argument."""

    def install(replacement: Callable[..., Any]) -> None:
        original = getattr(owner, name)
        if hasattr(original, "__self__"):  # a class method, already bound
            setattr(owner, name, staticmethod(functools.partial(replacement, original)))
        else:
            setattr(owner, name, lambda *args, **kwargs: replacement(original, *args, **kwargs))

    return install
