"""Try a request again when it met another one at the server's SQLite database.

Prefect rolls such a request back and answers 503. Its Python client tries again; its UI does not.
"""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from typing import Any

Application = Callable[[Any, Any, Any], Awaitable[None]]

SECONDS_TO_TRY = 30
_BUSY = 503


def with_retries(app: Application) -> Application:
    """The ASGI application, with all but the last 503 of a request kept from its client."""

    async def retrying(scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        request = [await receive()]
        while request[-1].get("more_body"):
            request.append(await receive())

        async def answered(last: bool) -> bool:
            unread, hidden = list(request), False

            async def replay() -> Any:
                return unread.pop(0) if unread else await receive()

            async def forward(message: Any) -> None:
                nonlocal hidden
                hidden |= not last and message.get("status") == _BUSY
                if not hidden:
                    await send(message)

            try:
                await app(dict(scope), replay, forward)
            except Exception:  # Starlette raises the error after it has answered
                if not hidden:
                    raise
            return not hidden

        deadline = time.monotonic() + SECONDS_TO_TRY
        while not await answered(last=time.monotonic() > deadline):
            await asyncio.sleep(random.uniform(0.02, 0.3))  # or the same requests meet again
        return None

    return retrying
