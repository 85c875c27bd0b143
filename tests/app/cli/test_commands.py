import json
import subprocess
from importlib.metadata import version

import pytest

from ordsel_server import demo
from tests.app.harness import COMMAND, in_thread, ok, refused


def ordsel(*arguments):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True)


@pytest.mark.slow
def test_keys_and_backups_work_beside_a_running_service(demo_folder, serve, tmp_path):
    api, where = serve(), ("--data-dir", demo_folder)
    secret = ordsel("keys", "create", "shop", *where).stdout.strip()
    key = {"Authorization": f"Bearer {secret}"}
    answer = ok(api.predict(demo.SELECTION, headers=key))
    refused(api.get("/v1/datasets", headers=key), 403)
    assert ordsel("backup", tmp_path / "all.tar", *where).returncode == 0
    assert secret.encode() not in (tmp_path / "all.tar").read_bytes()
    assert ordsel("keys", "revoke", "shop", *where).returncode == 0
    refused(api.predict(headers=key), 401)
    assert "revoked" in ordsel("keys", "list", *where).stdout

    assert ordsel("restore", tmp_path / "all.tar", "--data-dir", tmp_path / "copy").returncode == 0
    (listed,) = json.loads(ordsel("keys", "list", "--json", "--data-dir", tmp_path / "copy").stdout)
    assert (listed["name"], listed["revoked_at"]) == ("shop", None)
    with in_thread(tmp_path / "copy") as restored:
        assert ok(restored.predict(demo.SELECTION, headers=key)) == answer


def test_version_prints_the_installed_release():
    result = ordsel("--version")
    assert (result.returncode, result.stdout) == (0, f"ordsel {version('ordsel')}\n")


def test_a_folder_from_a_later_release_gets_one_line(tmp_path):
    (tmp_path / "format").write_text("99\n")
    result = ordsel("serve", "--port", 0, "--data-dir", tmp_path)
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert "Upgrade" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["format"]


def test_a_mistyped_folder_is_not_taken_for_an_empty_service(tmp_path):
    assert "holds no Ordsel data" in ordsel("keys", "list", "--data-dir", tmp_path / "typo").stderr
    assert "no folder" in ordsel("backup", tmp_path / "typo" / "all.tar").stderr
    assert not list(tmp_path.iterdir())
