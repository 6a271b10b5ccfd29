"""Exports to moto's S3 server on loopback."""

import json
from uuid import uuid4

import boto3
import duckdb
import pytest
from moto.server import create_backend_app
from pyarrow import fs
from werkzeug import Response

from schemas.errors import RunFailedError, VolmillError
from tests.exports.conftest import FIRST, SECOND
from tests.operations.servers import web_server

KEYS = {"AWS_ACCESS_KEY_ID": "volmill-key", "AWS_SECRET_ACCESS_KEY": "Sekr3t"}


class Bucket:
    def __init__(self):
        self.name, self.writes, self.refuses = uuid4().hex, [], None
        self.to, self.moto = f"s3://{self.name}/risk", create_backend_app("s3")

    def __call__(self, request, start):
        if request["REQUEST_METHOD"] in ("PUT", "POST"):
            if self.refuses and self.refuses in request["PATH_INFO"]:
                refusal = "<Error><Code>AccessDenied</Code><Message>Not Sekr3t</Message></Error>"
                return Response(refusal, 403)(request, start)
            self.writes.append(request["PATH_INFO"])
        return self.moto(request, start)

    def keys(self):
        listed = self.client.list_objects_v2(Bucket=self.name)["Contents"]
        return {f"s3://{self.name}/{entry['Key']}" for entry in listed if entry["Size"]}

    def read(self, address):
        key = address.removeprefix(f"s3://{self.name}/")
        return self.client.get_object(Bucket=self.name, Key=key)["Body"].read()

    def files(self, table):
        return json.loads(self.read(f"{self.to}/current.json"))["tables"][table]

    def query(self, table, columns, folder):
        copies = [folder / f"{uuid4().hex}.parquet" for _ in self.files(table)]
        for copy, address in zip(copies, self.files(table), strict=True):
            copy.write_bytes(self.read(address))
        return (
            duckdb.connect().read_parquet(list(map(str, copies))).aggregate(columns).fetchall()[0]
        )


@pytest.fixture
def bucket(monkeypatch):
    bucket = Bucket()
    with web_server(bucket) as address:
        bucket.endpoint = f"http://{address}"
        local = {"AWS_ENDPOINT_URL_S3": bucket.endpoint, "AWS_EC2_METADATA_DISABLED": "true"}
        for name, value in (KEYS | local | {"AWS_REGION": "us-east-1", "no_proxy": "*"}).items():
            monkeypatch.setenv(name, value)
        bucket.client = boto3.client("s3", "us-east-1", endpoint_url=bucket.endpoint)
        bucket.client.create_bucket(Bucket=bucket.name)
        yield bucket


def test_only_new_files_are_sent_and_the_pointer_goes_last(project, bucket, tmp_path):
    tables = ("latest", "forecasts")
    assert project.export(bucket.to, *tables)
    first = bucket.keys()
    bucket.writes.clear()
    assert not project.export(bucket.to, *tables)
    assert not bucket.writes
    project.next_night()
    assert project.export(bucket.to, *tables)
    *sent, last = (f"s3:/{path}" for path in bucket.writes)
    assert last == f"{bucket.to}/current.json"
    assert set(sent) == bucket.keys() - first
    assert first & set(bucket.files("forecasts"))
    assert first < bucket.keys()  # a reader of the old pointer still finds its files
    assert bucket.query("latest", "min(as_of), count(*)", tmp_path) == (SECOND, 4)
    assert bucket.query("forecasts", "min(as_of), count(*)", tmp_path) == (FIRST, 8)


def test_a_failed_upload_leaves_the_old_tables_and_is_made_up(project, bucket, tmp_path):
    project.export(bucket.to, "latest", "prices")
    project.next_night()
    bucket.refuses = "/prices/"
    with pytest.raises(RunFailedError, match="ACCESS_DENIED") as failure:
        project.export(bucket.to, "latest", "prices")
    assert "Sekr3t" not in str(failure.value)
    assert bucket.query("latest", "max(as_of), count(*)", tmp_path) == (FIRST, 4)
    bucket.refuses = None
    assert project.export(bucket.to, "latest", "prices")
    assert bucket.query("prices", "max(date), count(*)", tmp_path) == (SECOND, 1600)


def test_replaced_files_go_when_their_time_is_up(project, bucket):
    project.configure("keep_snapshots_hours = 0")
    bucket.client.put_object(Bucket=bucket.name, Key="risk/latest/theirs.parquet", Body=b"theirs")
    project.export(bucket.to)
    project.next_night()
    project.export(bucket.to)
    project.export(bucket.to)
    others = {f"{bucket.to}/current.json", f"{bucket.to}/latest/theirs.parquet"}
    assert bucket.keys() == {*bucket.files("latest"), *others}


def test_the_address_may_carry_the_keys_and_the_endpoint(project, bucket, monkeypatch):
    monkeypatch.setenv("OTHER_SECRET", "a/b+c")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    with pytest.raises(VolmillError, match="AWS_SECRET_ACCESS_KEY in the environment"):
        project.export(bucket.to)
    given, real = [], fs.S3FileSystem
    monkeypatch.setattr(fs, "S3FileSystem", lambda **keys: given.append(keys) or real(**keys))
    login = "other:${OTHER_SECRET}"
    project.export(f"s3://{login}@{bucket.name}/risk?endpoint_override={bucket.endpoint}/")
    assert (given[0]["secret_key"], given[0]["endpoint_override"]) == (
        "a/b+c",
        f"{bucket.endpoint}/",
    )
    assert bucket.files("latest")


def test_what_is_not_ours_or_not_there_is_refused(project, bucket):
    bucket.client.put_object(Bucket=bucket.name, Key="risk/current.json", Body=b"[1]")
    with pytest.raises(VolmillError, match=r"current\.json is not volmill's"):
        project.export(bucket.to)
    with pytest.raises(VolmillError, match="not endpoint"):
        project.export(f"{bucket.to}?endpoint={bucket.endpoint}")
    with pytest.raises(RunFailedError, match="NO_SUCH_BUCKET"):
        project.export("s3://absent/risk")


def test_another_projects_prefix_is_refused(project, other_project, bucket, tmp_path):
    project.export(bucket.to)
    with pytest.raises(VolmillError, match="is another project's"):
        other_project.export(bucket.to)
    assert bucket.query("latest", "max(as_of)", tmp_path) == (FIRST,)
