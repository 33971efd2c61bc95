import pytest

from brain_server.settings import load_settings
from brain_sync.format.errors import InvalidError

CLEAN = "BRAIN_MODE=team\nBRAIN_VISIBILITY=Équipe\nBRAIN_ALLOWED_REPOSITORIES=github.com/acme/api,github.com/acme/web\n"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace("=team", " = Team  # ours").replace("BRAIN_VIS", "export brain_vis"),
        CLEAN.replace("github.com/acme/api,", '"git@GitHub.com:acme/api.git, ').replace("web", 'web,"'),
        CLEAN + "BRAIN_PORT=\nOTHER_TOOL=1\n",
    ],
)
def test_an_env_file_saved_another_way_reads_the_same(tmp_path, text):
    (tmp_path / ".env").write_bytes(CLEAN.encode())
    expected = load_settings()
    (tmp_path / ".env").write_bytes(text.encode())
    assert load_settings().model_dump() == expected.model_dump()
    assert expected.visibility == "Équipe"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PORT", "eighty"),
        ("PORT", "70000"),
        ("MODE", "solo"),
        ("AUTH_MODE", "oauth"),
        ("ALLOWED_REPOSITORIES", "api"),
        ("REPOSITORY_ALIASES", "github.com/a/b"),
        ("PERSON_ALIASES", "a=b,b=a"),
        ("PUBLIC_HOSTS", "https://brain.example.ts.net"),
        ("TRUSTED_PROXIES", "the-proxy"),
        ("RETENTION_DAYS", "0"),
        ("REDACT_PATTERNS_FILE", "missing.txt"),
        ("DATABASE_URL", "mysql://brain:hunter2@db/brain"),
        ("TAILSCALE_REQUIRE_CAPABILITY", "true"),
    ],
)
def test_a_wrong_value_is_named(monkeypatch, name, value):
    monkeypatch.setenv(f"BRAIN_{name}", value)
    with pytest.raises(InvalidError, match=f"BRAIN_{name}") as error:
        load_settings()
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({}, "BRAIN_ALLOWED_REPOSITORIES"),
        ({"mode": "personal"}, "BRAIN_TAILSCALE_ALLOWED_USERS"),
        ({"mode": "personal", "auth_mode": "none", "host": "0.0.0.0"}, "BRAIN_HOST"),
    ],
)
def test_a_server_that_would_be_open_or_useless_does_not_start(settings, named):
    with pytest.raises(InvalidError, match=named):
        load_settings(**settings).check_for_serving()
