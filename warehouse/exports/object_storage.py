"""Exports to S3-compatible storage: the files that it lacks, and then the pointer to them."""

import os
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import parse_qsl, unquote, urlsplit

from pyarrow import fs
from pydantic import BaseModel, ValidationError

from schemas.errors import VolmillError
from schemas.settings.project import Project
from warehouse.exports.tables import PublishedTable, project_id

S3, POINTER = "s3://", "current.json"
KEY_VARIABLES = {
    "access_key": "AWS_ACCESS_KEY_ID",
    "secret_key": "AWS_SECRET_ACCESS_KEY",
    "session_token": "AWS_SESSION_TOKEN",
}
_OPTIONS = ("endpoint_override", "region", "scheme")  # as pyarrow's own addresses spell them


class Pointer(BaseModel):
    """Which objects make up the tables now."""

    project: str
    tables: dict[str, list[str]]
    replaced: dict[str, float] = {}  # objects that earlier pointers named, and since when


def export_objects(address: str, project: Project, tables: Sequence[PublishedTable]) -> bool:
    """Upload what is new and move the pointer; then remove what was replaced long enough ago."""
    store, root = _connect(address)
    old, now = _read_pointer(store, root, project_id(project)), time.time()
    files = {t.name: {f"{S3}{root}/{t.name}/{f.name}": f for f in t.files} for t in tables}
    wanted = {key: file for own in files.values() for key, file in own.items()}
    since = {key: now for keys in old.tables.values() for key in keys} | old.replaced
    sizes = {
        S3 + info.path: info.size
        for folder in {key.removeprefix(S3).rpartition("/")[0] for key in (*wanted, *since)}
        for info in store.get_file_info(fs.FileSelector(folder, allow_not_found=True))
    }
    lacking = {key: file for key, file in wanted.items() if sizes.get(key) != file.stat().st_size}
    for key, file in lacking.items():
        # pyarrow's copy_files would not report a refusal, which comes when the stream is closed.
        with file.open("rb") as source, store.open_output_stream(key.removeprefix(S3)) as stream:
            shutil.copyfileobj(source, stream)
    replaced = {key: when for key, when in since.items() if key in sizes and key not in wanted}
    listed = {name: list(own) for name, own in files.items()}
    new = Pointer(project=old.project, tables=listed, replaced=replaced)
    if new != old:
        with store.open_output_stream(f"{root}/{POINTER}") as stream:
            stream.write(new.model_dump_json().encode())
    keep_seconds = project.settings.keep_snapshots_hours * 3600
    for key, when in replaced.items():
        if now - when > keep_seconds and key.startswith(f"{S3}{root}/"):
            with suppress(OSError):  # a bucket may forbid deletion, and expire objects itself
                store.delete_file(key.removeprefix(S3))
    return bool(lacking) or new.tables != old.tables


def _connect(address: str) -> tuple[fs.S3FileSystem, str]:
    """Keys and region are always given, so that the client goes looking for neither."""
    url = urlsplit(address)
    options = dict(parse_qsl(url.query))
    if unknown := options.keys() - set(_OPTIONS):
        raise VolmillError(f"Its address takes {', '.join(_OPTIONS)}, not {min(unknown)}.")
    keys = {name: os.environ.get(variable) or None for name, variable in KEY_VARIABLES.items()}
    if url.username and url.password:
        keys = {"access_key": unquote(url.username), "secret_key": unquote(url.password)}
    if not (url.hostname and keys["access_key"] and keys["secret_key"]):
        raise VolmillError(
            "It needs a bucket, as in s3://BUCKET/PREFIX, and AWS_ACCESS_KEY_ID and "
            "AWS_SECRET_ACCESS_KEY in the environment."
        )
    setting = os.environ.get
    defaults = {
        "endpoint_override": setting("AWS_ENDPOINT_URL_S3") or setting("AWS_ENDPOINT_URL"),
        "region": setting("AWS_REGION") or setting("AWS_DEFAULT_REGION") or "us-east-1",
    }
    os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
    store = fs.S3FileSystem(
        **(keys | defaults | options),
        connect_timeout=10,
        request_timeout=60,
        allow_delayed_open=True,  # a small object is one request
    )
    return store, f"{url.hostname}{unquote(url.path)}".rstrip("/")


def _read_pointer(store: fs.S3FileSystem, root: str, owner: str) -> Pointer:
    try:
        with store.open_input_stream(f"{root}/{POINTER}") as stream:
            pointer = Pointer.model_validate_json(stream.read())
    except FileNotFoundError:
        return Pointer(project=owner, tables={})
    except ValidationError:
        raise VolmillError(f"Its {POINTER} is not volmill's. Choose another prefix.") from None
    if pointer.project != owner:
        raise VolmillError(f"Its {POINTER} is another project's. Choose another prefix.")
    return pointer
