import json
import re
from pathlib import Path

import msgspec
import pytest

from worldbridge import cli
from worldbridge.settings import (
    Settings,
    SettingsError,
    change_setting,
    load_settings,
    settings_path,
)

CLEAN = '# mine\n[link]\nname = "Zoë à Paris"\n\n[streaming]\ndistance = 40\n'


def save(data, name="settings.toml"):
    folder = settings_path().parent
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(data)


def test_no_file_means_the_defaults():
    assert load_settings() == Settings()


@pytest.mark.parametrize("name", ["settings.toml", "Settings.TOML"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_any_editors_file_reads_alike(monkeypatch, tmp_path, name, newline, encoding):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "mes réglages"))
    save(CLEAN.replace("\n", newline).encode(encoding), name)
    settings = load_settings()
    assert (settings.link.name, settings.streaming.distance) == ("Zoë à Paris", 40.0)
    assert change_setting("link.reload", False) == load_settings()
    assert load_settings().link.name == "Zoë à Paris"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[link]\nnaem = 'x'", "there is no setting link.naem. Did you mean name?"),
        ("[lnik]", "there is no setting lnik. Did you mean link?"),
        ("[limits]\ndepth = 0", "limits.depth: expected int >= 1"),
        ("[cache]\ntimeout = nan", "cache.timeout: expected float"),
        ("link = 3", "link: expected object, got int"),
        ("version = 2", "version: expected int <= 1"),
        ("[link\n", "line 1"),
    ],
)
def test_a_mistake_is_named(text, complaint):
    save(text.encode())
    with pytest.raises(SettingsError, match=f"settings.toml: .*{re.escape(complaint)}"):
        load_settings()


def test_a_change_keeps_comments_and_a_bad_one_keeps_everything():
    save(CLEAN.encode())
    change_setting("streaming.distance", 50)
    for key, value in (("streaming.distance", -1), ("link.name.x", 1), ("nothing", 1), ("", 1)):
        with pytest.raises(SettingsError):
            change_setting(key, value)
    assert settings_path().read_text() == CLEAN.replace("40", "50")


def test_what_the_command_prints_is_a_settings_file(capsys):
    assert cli.run(["settings", "link.name", "42"]) == 0
    assert cli.run(["settings", "visitor.fly", "true"]) == 0
    before = load_settings()
    assert (before.link.name, before.visitor.fly) == ("42", True)
    assert cli.run(["settings"]) == 0
    save(capsys.readouterr().out.encode())
    assert load_settings() == before
    assert cli.run(["settings", "link", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["name"] == "42"


def test_the_manual_mentions_every_setting():
    def names(table):
        for name, value in table.items():
            yield from names(value) if isinstance(value, dict) else [name]

    pages = (Path(__file__).parents[2] / "docs").glob("*.md")
    quoted = " ".join(re.findall(r"`[^`\n]+`", "\n".join(page.read_text() for page in pages)))
    assert set(names(msgspec.to_builtins(Settings()))) - set(re.findall(r"\w+", quoted)) == set()
