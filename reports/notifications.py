"""Send a message through Apprise, and call a heartbeat. No error shows any part of an address."""

import logging
import re

import apprise
import httpx
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_fixed

from reports.text.messages import Message
from schemas.errors import RunFailedError, VolmillError
from schemas.settings.secrets import expanded, redacted

SECONDS_TO_ANSWER = 10
_PARTS = re.compile(r"(\w+://[^/]*@)?([^?]*)(.*)", re.DOTALL)

logging.getLogger("apprise").propagate = False  # its log quotes addresses

_patiently = retry(
    retry=retry_if_exception_type(RunFailedError),
    stop=stop_after_attempt(3),
    wait=wait_fixed(1),
    reraise=True,
)


def service_at(template: str) -> apprise.Apprise:
    """The service that an address names."""
    service = apprise.Apprise()
    if not service.add([_address(template)]):
        raise VolmillError("Apprise does not accept the address. See its page on that service.")
    for each in service:
        # By default a message is sent whole, and a service such as Discord refuses a long one.
        if each.overflow_mode == apprise.OverflowMode.UPSTREAM:
            each.overflow_mode = apprise.OverflowMode.TRUNCATE
    return service


def heartbeat_url(template: str) -> httpx.URL:
    """The address to call."""
    try:
        url = httpx.URL(_address(template))
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise VolmillError("The address must start with https:// or http:// and a host.")
    return url


def send(template: str, message: Message) -> None:
    """Send once: a service that failed to answer may have passed the message on."""
    result = service_at(template).notify(
        message.body, message.title, message.kind, apprise.NotifyFormat.TEXT
    )
    if not result:
        cause = " ".join(entry.message for entry in result.logs()) or "It gave no reason."
        words = re.split(r"[/:@?&=]", _address(template))
        raise RunFailedError(redacted(cause, (word for word in words if len(word) > 3)))


@_patiently
def call_heartbeat(template: str) -> None:
    """Tell a monitor that the night went well."""
    try:
        reply = httpx.get(heartbeat_url(template), timeout=SECONDS_TO_ANSWER, follow_redirects=True)
    except httpx.HTTPError as error:
        raise RunFailedError(f"It cannot be reached ({type(error).__name__}).") from None
    if not reply.is_success:
        raise RunFailedError(f"It answered {reply.status_code}.")


def _address(template: str) -> str:
    """A variable is quoted in a login or a query. Elsewhere it may hold slashes, as Slack's do."""
    login, path, query = _PARTS.findall(template)[0]
    return (
        expanded(login, in_url=True) + expanded(path, in_url=False) + expanded(query, in_url=True)
    )
