"""Filling `${VARIABLE}` into addresses and headers."""

import os
import re
from urllib.parse import quote

from schemas.errors import VolmillError
from schemas.settings.secrets import ENVIRONMENT_VARIABLE, spelled_out_secrets


def expanded(template: str, *, in_url: bool) -> str:
    """The template with its variables' values. One that starts a URL is not quoted."""

    def value(match: re.Match[str]) -> str:
        found = _variable(match[1])
        return quote(found, safe=":") if in_url and match.start() else found

    return ENVIRONMENT_VARIABLE.sub(value, template)


def secrets_in(*templates: str) -> list[str]:
    """All that the templates take from the environment, and the keys that they spell out."""
    values = [_variable(name) for each in templates for name in ENVIRONMENT_VARIABLE.findall(each)]
    return values + [
        secret for each in (*templates, *values) for secret in spelled_out_secrets(each)
    ]


def _variable(name: str) -> str:
    value = os.environ.get(name, "").strip()
    if not value:
        raise VolmillError(
            f"A source in volmill.toml needs ${{{name}}}, which is not set. "
            f"Run `export {name}=...` in the environment that volmill runs in."
        )
    if not value.isprintable():
        raise VolmillError(f"${{{name}}} holds a line break or a control character. Set it anew.")
    return value
