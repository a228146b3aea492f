"""Self-contained HTML pages. Whatever goes into a template is escaped."""

import base64
from typing import Any

import jinja2

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("bss.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, **values: Any) -> str:
    """Fill in a template from `templates/`."""
    return _TEMPLATES.get_template(template).render(**values)


def data_url(content: bytes, media_type: str) -> str:
    """Return an address that carries the content itself."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
