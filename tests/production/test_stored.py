"""Data folders that releases wrote with write_stored.py must open, whole, in every later one."""

import json
import shutil
from pathlib import Path

import joblib
import pytest

from ordsel.core.storable import _FORMS
from tests.app.harness import ok
from tests.production.write_stored import ask

RELEASES = sorted(Path(__file__).with_name("stored").iterdir())


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def release(request, tmp_path):
    shutil.copytree(request.param / "data", tmp_path / "data")
    return request.param


def assert_holds(found, expected, where):
    """A reply may gain fields, and its numbers may differ by rounding."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value, f"{where} {key}")
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_holds(*pair, where)
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=0, abs=1e-9), where
    else:
        assert (found, type(found)) == (expected, type(expected)), where


def assert_whole(api, release):
    for line in (release / "replies.jsonl").read_text().splitlines():
        path, body, expected = json.loads(line)
        assert_holds(ask(api, path, body), expected, path)
    for model in ok(api.get("/v1/models"))["items"]:
        ok(api.get(f"/v1/models/{model['name']}"))
    for job in ok(api.get("/v1/jobs"))["items"]:
        api.job(job["id"], "succeeded")
        if job["kind"] == "batch":
            assert api.get(job["result"]["download"]).text.count("\n") == job["result"]["rows"] + 1
    ok(api.predict("unfinished", [[1, 2, 3, "own", True, "2020-01-01"]]))


def forms_in(value):
    if isinstance(value, dict):
        return {value.get("form")} | forms_in(list(value.values()))
    return set().union(*map(forms_in, value)) if isinstance(value, list) else set()


def test_a_releases_folder_answers_as_it_did_and_its_queued_job_runs(release, serve):
    assert_whole(serve(), release)


def test_every_form_is_in_some_releases_folder():
    files = [file for release in RELEASES for file in release.glob("data/files/*")]
    stored = forms_in([joblib.load(file) for file in files if file.read_bytes()[:4] != b"PAR1"])
    ours = {form for form, cls in _FORMS.items() if not cls.__module__.startswith("tests")}
    assert ours <= stored
