import gzip
import hashlib
import io
import json
import pickle
from functools import partial

import numpy as np
import pytest

from ordsel.core.errors import Invalid, TooLarge
from ordsel.exporting import archive
from ordsel_server import demo
from ordsel_server.registry.transfer.validation import read_validated
from tests.app.harness import PATIENCE, ok, refused, stored_files, until


def export(api, model=demo.SELECTION, **query):
    response = api.get(f"/v1/models/{model}/export", params=query)
    assert response.status_code == 200, response.text
    return response.content


def bring(api, name, content, **query):
    return api.post(f"/v1/models/{name}/import", content=content, params=query | {"wait": PATIENCE})


def sealed(line, arrays=b""):
    content = b"ordsel-export 1\n" + line + b"\n" + arrays
    return io.BytesIO(content + hashlib.sha256(content).digest())


def test_a_version_moves_to_another_service(api, serve):
    other, about = serve(), ok(api.get(f"/v1/models/{demo.SELECTION}"))
    job = ok(bring(other, demo.SELECTION, export(api)), 201)
    assert (job["kind"], job["version"], job["result"]["live"]) == ("import", 1, True)
    asked = {"rows": demo.loans(50, 1).to_dicts(), "outputs": ["probabilities", "neighbours"]}
    assert ok(other.predict(demo.SELECTION, **asked)) == ok(api.predict(demo.SELECTION, **asked))
    own = {"created_at": None, "checksum": None}
    assert ok(other.get(f"/v1/models/{demo.SELECTION}")) | own == about | own
    assert export(other) == export(api)
    refused(bring(other, "bad", export(api)[:-1]), 422, "checksum")
    refused(other.get("/v1/models/bad"), 404)
    until(lambda: len(stored_files(other.folder)) == 1)


def test_a_retried_import_adds_one_version(api, name):
    path = f"/v1/models/{name}/import?wait={PATIENCE}"
    send = partial(api.post, path, headers={"Idempotency-Key": name})
    first, again = (ok(send(content=export(api)), 201) for _ in range(2))
    assert first == again
    refused(send(content=export(api, demo.ORDINAL)), 422, "different request")


def test_an_import_goes_live_by_the_rules_of_a_fit(api, name):
    request = demo.FITS["ordinal"] | {"features": ["debt"]}
    ok(api.fit(name, **request), 201)
    content = export(api, demo.ORDINAL, version=2)
    refused(bring(api, name, content), 409, "promote")
    assert not ok(bring(api, name, content, promote=False), 201)["result"]["live"]
    form = api.post(f"/v1/models/{name}/import?promote=true", files={"file": content})
    assert ok(form, 201)["version"] == ok(api.predict(name))["version"] == 3


def test_other_files_are_refused_unopened(api, name):
    refused(bring(api, name, b""), 422, "empty")
    for content in (pickle.dumps(print), gzip.compress(export(api)), b"PK\x03\x04"):
        refused(bring(api, name, content), 422, "not an Ordsel export")
    refused(bring(api, name, b"ordsel-export 2\n"), 422, "later release")


def test_both_need_an_admin_key(demo_folder, serve):
    from ordsel_server.api.keys import Keys, Scope, new_secret

    api, secret = serve(), new_secret()
    Keys(api.services.storage.catalogue).add(secret, "shop", Scope.PREDICT, None)
    api.headers["Authorization"] = f"Bearer {secret}"
    refused(api.get(f"/v1/models/{demo.SELECTION}/export"), 403)
    refused(bring(api, "new", b""), 403)


def test_the_documented_layout():
    arrays = [np.arange(400_000.0).reshape(2, -1), np.array([True, False]), np.empty((0, 3), "i2")]
    size, parts = archive.write({"all": arrays})
    content = b"".join(parts)
    signature, line, raw = content[:-32].split(b"\n", 2)
    assert (signature, len(content)) == (b"ordsel-export 1", size)
    assert json.loads(line)["all"][0] == {"$array": {"dtype": "<f8", "shape": [2, 200_000]}}
    assert raw == b"".join(array.tobytes() for array in arrays)
    assert content[-32:] == hashlib.sha256(content[:-32]).digest()
    for found, array in zip(archive.read(io.BytesIO(content))["all"], arrays, strict=True):
        np.testing.assert_array_equal(found, array, strict=True)


@pytest.mark.parametrize(
    ("dtype", "shape", "cause"),
    [
        ("<f8", [2**30, 2**30], "larger than the file"),
        ("<f8", [0, 2**30, 2**30, 2**30], "not a valid model"),
        ("<f8", [-1], "shape"),
        ("|O", [1], "dtype"),
        ("<f4", [1], "more than its arrays"),
    ],
)
def test_arrays_must_be_what_the_file_holds(dtype, shape, cause):
    line = json.dumps({"$array": {"dtype": dtype, "shape": shape}}).encode()
    with pytest.raises(Invalid, match=cause):
        read_validated(sealed(line, bytes(8)))


def test_what_the_model_cannot_vouch_for_is_dropped(api):
    document = archive.read(io.BytesIO(export(api, demo.ORDINAL)))
    added = {"name": "other", "members": [{"index": 0}], "tree": "<b>"}
    document["description"] |= added
    _, description = read_validated(io.BytesIO(b"".join(archive.write(document)[1])))
    assert not added.keys() & description.model_dump().keys()


def test_limits_on_the_json(monkeypatch):
    with pytest.raises(TooLarge, match="nested"):
        read_validated(sealed(b"[" * 10**5 + b"]" * 10**5))
    monkeypatch.setattr(archive, "MAX_JSON_BYTES", 100)
    with pytest.raises(TooLarge, match="100 bytes"):
        read_validated(sealed(b" " * 101))


@pytest.mark.parametrize(
    "change",
    [
        {"classes": demo.RISKS[::-1]},
        {"features": ["debt", "income", "years_employed", "housing"]},
        {"ordered": False},
        {"outputs": ["labels", "route"]},
        {"cuts": []},
        {"request": demo.FITS["ordinal"] | {"decision": "median"}},
        {"request": demo.FITS["ordinal"] | {"target": "other"}},
        {"request": demo.FITS["selection"]},
    ],
)
def test_a_description_must_agree_with_its_model(api, change):
    document = archive.read(io.BytesIO(export(api, demo.ORDINAL, version=1)))
    document["description"] |= change
    with pytest.raises(Invalid, match="description"):
        read_validated(io.BytesIO(b"".join(archive.write(document)[1])))
