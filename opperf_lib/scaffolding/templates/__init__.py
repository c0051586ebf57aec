"""The files that `opperf init` writes."""

import functools
import json
from pathlib import Path

import jinja2


def render(name: str, **values: object) -> str:
    return _templates().get_template(f"{name}.jinja").render(values)


@functools.cache
def _templates() -> jinja2.Environment:
    # Other brackets, because GitHub's own expressions use Jinja's.
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        variable_start_string="[[",
        variable_end_string="]]",
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["quoted"] = functools.partial(json.dumps, ensure_ascii=False)
    return templates
