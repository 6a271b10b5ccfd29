"""Prefect's API for the length of one command. It keeps nothing, so it skips all that it can.

That takes Prefect's internals: check this module before raising Prefect's version cap.
"""

import asyncio
import gc
import socket

from volmill.server.process import take_over


def discard_events() -> None:
    """In the command's process: send no events, which are for a UI that this server lacks."""
    from prefect.events.clients import NullEventsClient
    from prefect.events.worker import EventsWorker

    EventsWorker.set_client_override(NullEventsClient)


async def _serve(listener: socket.socket) -> None:
    import uvicorn
    from prefect.server.api.server import create_app
    from prefect.server.database import provide_database_interface
    from sqlalchemy.schema import CreateIndex, CreateTable

    # The database is in memory: its tables are made at once, not by seconds of migrations.
    database = provide_database_interface()
    async with (await database.engine()).begin() as connection:
        for table in database.Base.metadata.tables.values():
            await connection.execute(CreateTable(table))
            for index in table.indexes:
                if index.unique:  # upserts need these; the rest are for speed on large tables
                    await connection.execute(CreateIndex(index, if_not_exists=True))
    app = create_app(ephemeral=True)
    gc.freeze()
    gc.enable()
    # With no lifespan, no background service starts.
    config = uvicorn.Config(app, lifespan="off", log_config=None)
    await uvicorn.Server(config).serve([listener])


if __name__ == "__main__":
    gc.disable()  # a fifth of the time to import Prefect would go on looking for garbage
    asyncio.run(_serve(take_over()))
