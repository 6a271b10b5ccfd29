import pytest

from schemas.errors import VolmillError
from schemas.settings.secrets import masked, redacted, secrets_in, secrets_in_headers
from schemas.settings.top_level import read_settings


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("https://me@corp.example:s3cret@h.example/a.csv", "https://***:***@h.example/a.csv"),
        ("https://s3cret:@h.example/a.csv", "https://***:@h.example/a.csv"),
        ("https://s3cret:x@h.example", "https://***:***@h.example"),
        ("https://s3cret@[::1]:80/a@b", "https://***@[::1]:80/a@b"),
        (
            "https://h.example/?s={symbol}&api_key=s3cret",
            "https://h.example/?s={symbol}&api_key=***",
        ),
        ("https://h.example/?pwd=a#s3cret&s=A", "https://h.example/?pwd=***&s=A"),
        ("host=db user=me password=s3cret", "host=db user=me password=***"),
        ("Server=db;Pwd=s3cret", "Server=db;Pwd=***"),
        ("postgresql://me@corp:s3cret@db/eod", "postgresql://me@corp:***@db/eod"),
        ("postgresql://me:a/b?c#s3cret@db:5432/eod", "postgresql://me:***@db:5432/eod"),
        ("postgresql://me:a@b/s3cret@db/eod", "postgresql://me:***@db/eod"),
        ("postgresql://me:[{s3cret℀@db/eod", "postgresql://me:***@db/eod"),
        (
            "postgresql://db/eod?user=a@b&password=s3cret",
            "postgresql://db/eod?user=a@b&password=***",
        ),
    ],
)
def test_spelled_out_secrets_are_masked_and_redacted(address, shown):
    assert masked(address) == shown
    assert "s3cret" not in redacted(f"cannot open {address}", secrets_in(address))


@pytest.mark.parametrize(
    "address",
    [
        "https://me:${PASSWORD}@h.example/{symbol}?key=${KEY}&page_token={cursor}",
        "https://h.example:8443/data@1.0/a.csv?mail=a@b.example",
        "postgresql://reader@db:${PORT}/eod",
        "sqlite:///a@b.db",
    ],
)
def test_an_address_without_secrets_is_shown_whole(address):
    assert masked(address) == address


@pytest.mark.parametrize(
    ("headers", "echo"),
    [
        ({"Authorization": "Bearer a/s3cret+key"}, r"a\/s3cret+key"),
        ({"X-Vendor": "${TOKEN}"}, "a/s3cret%2Bkey"),
        ({"Cookie": "session=a/s3cret+key; theme=dark"}, "a%2Fs3cret%2Bkey"),
    ],
)
def test_an_echoed_token_is_redacted(monkeypatch, headers, echo):
    monkeypatch.setenv("TOKEN", "Token a/s3cret+key")
    assert redacted(f"bad token {echo}.", secrets_in_headers(headers)) == "bad token ***."


def test_an_echoed_login_is_redacted(monkeypatch):
    monkeypatch.setenv("PASSWORD", "open sesame")
    secrets = secrets_in("https://Aladdin:${PASSWORD}@h.example")
    assert redacted("Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==", secrets) == "Basic ***"  # RFC 7617


def test_a_short_secret_is_redacted_only_as_a_word():
    assert redacted("next: x", ["x"]) == "next: ***"


def test_an_address_given_as_a_path_is_refused_and_not_shown(tmp_path):
    (path := tmp_path / "volmill.toml").write_text(
        '[[sources]]\npath = "https://me:s3cret@h/a.csv"'
    )
    with pytest.raises(VolmillError, match="use url or database") as refusal:
        read_settings(path)
    assert "s3cret" not in str(refusal.value)
