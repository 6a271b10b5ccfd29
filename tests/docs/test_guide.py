"""A newcomer who follows the guide sees what it shows."""

import re
import shlex
import shutil

from tests.harness import DATA, ROOT
from tests.operations.servers import Team, web_server

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def pattern(shown):
    """The lines in order, where ... stands for any text."""
    return ".*".join(re.escape(part.strip()) for part in shown.split("..."))


def test_the_guide_leads_to_a_night_that_reports_its_failure(mill, monkeypatch):
    monkeypatch.chdir(mill.folder)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    team = Team()
    with web_server(team) as address:
        monkeypatch.setenv("NOTIFY", f"json://{address}/hook/Sekr3t")
        follow_the_guide(mill)
        mill("run", "--as-of", "today", status=1)
    (message,) = team.heard()
    assert "its newest price is of 2018-12-31" in message
    assert (mill.folder / "report/index.html").exists()
    assert set(mill.table("latest")["status"]) == {"stale"}
    mill("undo")
    assert set(mill.table("latest")["status"]) == {"ok"}


def follow_the_guide(mill):
    settings = mill.folder / "volmill.toml"
    for language, text in BLOCK.findall((ROOT / "docs/guide.md").read_text()):
        if text == "volmill init\n":
            mill("init")
            shutil.copy(DATA / "gafa.csv", mill.folder / "prices")
        elif language == "toml":
            old = settings.read_text()
            settings.write_text(old + text if text.startswith("[[") else text + old)
        elif language == "csv":
            (mill.folder / "book.csv").write_text(text)
        elif language == "console":
            for typed, shown in re.findall(r"^\$ volmill (.*)\n([^$]*)", text, re.MULTILINE):
                assert re.match(pattern(shown), mill(*shlex.split(typed)).out, re.DOTALL), typed
