"""Keys and passwords in settings: taken from the environment, and kept out of all that is shown."""

import html
import json
import os
import re
from base64 import b64encode
from collections.abc import Iterable, Mapping
from urllib.parse import quote, quote_plus, unquote, urlsplit

from schemas.errors import VolmillError

ENVIRONMENT_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
KEY_NAME = re.compile(r"key|token|secret|pass|pwd|auth|sig|credential|cookie|app_?id", re.I)
MASK = "***"
SHORTEST_KEY = 8  # a shorter secret may well be part of an innocent word or number

_PLACEHOLDER = re.compile(rf"{ENVIRONMENT_VARIABLE.pattern}|\{{(symbol|start|end|cursor)\b")
# A query's parameter, or the password of a connection string such as "host=db password=secret".
_KEY = re.compile(
    rf"(?P<name>[?&][^=&]*(?:{KEY_NAME.pattern})[^=&]*=|(?:^|[\s;])(?:password|pwd)\s*=)"
    r"(?P<key>[^&]+)",
    re.I,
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
    addresses = [*templates, *(expanded(each, in_url=True) for each in templates)]
    secrets = [secret for each in addresses for secret in spelled_out_secrets(each)]
    # HTTP sends a login in Base64, which is how a server would echo it.
    logins = [login if ":" in login else f"{login}:" for login in map(login_of, addresses) if login]
    encoded = [b64encode(unquote(login).encode()).decode() for login in logins]
    return [*values, *(value.split()[-1] for value in values), *secrets, *encoded]


def secrets_in_headers(headers: Mapping[str, str]) -> list[str]:
    """The same of HTTP headers, where a key may follow a word such as Bearer or a cookie's name."""
    keys = [expanded(headers[name], in_url=False) for name in filter(KEY_NAME.search, headers)]
    tokens = [token for key in keys for token in re.findall(r"([^\s;=]+)=*\s*(?:;|$)", key)]
    return [*secrets_in(*headers.values()), *keys, *tokens]


def login_of(address: str) -> str:
    """What an address has before its host's @, as it is written; empty if nothing."""
    rest = address.partition("://")[2]
    # Brackets are for IPv6 hosts to the parser, and it refuses some letters outside ASCII.
    length = len(urlsplit("//" + re.sub(r"[^!-Z^-~]", "_", rest)).netloc)
    authority, tail = rest[:length], rest[length:]
    # A password with a bare /, ? or # ends the authority early, and leaves no likely host.
    host = authority.rpartition("@")[2]
    if ":" in authority and not re.fullmatch(r"(\[.*\]|[^:]*)(:(\d+|\$\{\w+\}))?(,.*)?", host):
        authority += re.findall(r"^.*@|", tail)[0]
    elif ":" in authority and "@" in authority and host.isalnum():
        authority += re.findall(r"^.[^?{]*@|", tail)[0]
    return authority.rpartition("@")[0]


def with_encoded_login(address: str) -> str:
    """The address as parsers need it: they would take what follows a bare @ or / for the host."""
    login = login_of(address)
    return address.replace(f"://{login}@", f"://{quote(login, safe=':%')}@", 1)


def spelled_out_secrets(address: str) -> list[str]:
    """The login and the keys that an address holds itself, not through a variable."""
    login = zip(login_of(address).partition(":"), _masked_login(address), strict=True)
    keys = [key for _, key in _KEY.findall(address) if _hidden(key) != key]
    return [part for part, shown in login if part != shown] + keys


def masked(address: str) -> str:
    """An address without the secrets that are spelled out in it."""
    if login := login_of(address):
        address = address.replace(f"://{login}@", f"://{''.join(_masked_login(address))}@", 1)
    return _KEY.sub(lambda found: found["name"] + _hidden(found["key"]), address)


def redacted(text: str, secrets: Iterable[str]) -> str:
    """Text without the secrets, however a URL, JSON or HTML spells them."""
    spellings = {each for secret in secrets for each in _spellings(secret) if each}
    for spelling in sorted(spellings, key=len, reverse=True):
        if len(spelling) >= SHORTEST_KEY:
            text = text.replace(spelling, MASK)
        else:
            text = re.sub(rf"(?<![^\W_]){re.escape(spelling)}(?![^\W_])", MASK, text)
    return text


def _spellings(secret: str) -> Iterable[str]:
    for plain in (secret, unquote(secret)):
        in_json = json.dumps(plain)[1:-1]
        yield from (plain, html.escape(plain), in_json, in_json.replace("/", r"\/"))
        yield from (quote_plus(plain), *(quote(plain, safe) for safe in ("", ":", "/")))


def _masked_login(address: str) -> tuple[str, str, str]:
    """User, colon and password. Outside a database, a key is often given as the user."""
    user, colon, password = login_of(address).partition(":")
    is_name = address.startswith("postgres") or _PLACEHOLDER.search(password)
    return user if is_name else _hidden(user), colon, _hidden(password)


def _hidden(text: str) -> str:
    return MASK if text and not _PLACEHOLDER.search(text) else text


def _variable(name: str) -> str:
    value = os.environ.get(name, "").strip()
    if not value:
        raise VolmillError(
            f"volmill.toml needs ${{{name}}}, which is not set. "
            f"Run `export {name}=...` in the environment that volmill runs in."
        )
    if not value.isprintable():
        raise VolmillError(f"${{{name}}} holds a line break or a control character. Set it anew.")
    return value
