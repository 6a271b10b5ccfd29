"""Keys and passwords in settings: taken from the environment, and kept out of all that is shown."""

import os
import re
from collections.abc import Iterable
from urllib.parse import quote, quote_plus, unquote

from schemas.errors import VolmillError

ENVIRONMENT_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
MASK = "***"

_PASSWORD = re.compile(r"(?P<before>://[^/:@]*:)(?P<secret>[^/]+)(?=@)")
_KEY = re.compile(
    r"(?P<before>[?&][^=&]*(?:key|token|secret|pass|auth|sig)[^=&]*=)(?P<secret>[^&#]+)",
    re.IGNORECASE,
)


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


def spelled_out_secrets(address: str) -> list[str]:
    """The password and the keys that an address holds itself, not through a variable."""
    found = (
        match["secret"] for pattern in (_PASSWORD, _KEY) for match in pattern.finditer(address)
    )
    return [secret for secret in found if "{" not in secret]


def masked(address: str) -> str:
    """An address without the secrets that are spelled out in it."""
    for pattern in (_PASSWORD, _KEY):
        address = pattern.sub(
            lambda match: match[0] if "{" in match["secret"] else match["before"] + MASK, address
        )
    return address


def redacted(text: str, secrets: Iterable[str]) -> str:
    """Text without the secrets, in any of the ways that a URL spells them."""
    spellings = {
        spelling
        for secret in secrets
        for spelling in (secret, unquote(secret), quote(secret, safe=":"), quote_plus(secret))
    }
    for spelling in sorted(filter(None, spellings), key=len, reverse=True):
        text = text.replace(spelling, MASK)
    return text
