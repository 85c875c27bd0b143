import json
import re

import polars as pl
import pytest
from pydantic import ValidationError

from ordsel_server import demo
from ordsel_server.cli import cli
from ordsel_server.settings import Settings
from tests.app.harness import PATIENCE, ok, refused, until

SCORE = f"/v1/models/{demo.ORDINAL}/score"


def test_unknown_paths_and_methods_get_the_one_error_shape(api):
    refused(api.get("/v1/nothing"), 404, "/v1/nothing")
    response = api.get(f"/v1/models/{demo.ORDINAL}/predict")
    refused(response, 405)
    assert response.headers["Allow"] == "POST"


@pytest.mark.parametrize("kind", ["application/x-www-form-urlencoded", "text/plain", ""])
def test_json_is_read_under_any_content_type(api, kind):
    body = json.dumps({"dataset": demo.DATASET})
    assert ok(api.post(SCORE, content=body, headers={"Content-Type": kind}))["rows"] == 600


@pytest.mark.parametrize(
    "body", [b"", b"{", b"null", b"[]", b"\xff", b'{"dataset": NaN}', b'{"dataset": "\\ud800"}']
)
def test_a_broken_json_body_is_refused(api, body):
    refused(api.post(SCORE, content=body), 422)


def test_a_json_body_has_a_size_limit(api):
    refused(api.post(SCORE, content=b" " * (5 << 20)), 413, "ORDSEL_MAX_REQUEST_BYTES")


@pytest.mark.parametrize("query", ["offset=-1", "limit=x", f"offset={10**30}", "page=2"])
def test_a_faulty_query_names_its_field(api, query):
    assert refused(api.get(f"/v1/models?{query}"), 422)["errors"][0]["field"] in query


def test_every_reply_has_a_request_id(api):
    ids = {r.headers["X-Request-ID"] for r in (api.predict(), api.predict(), api.get("/none"))}
    assert len(ids) == 3
    for given, kept in (("trace-1", True), ('a "b"', False)):
        echoed = api.get("/healthz", headers={"X-Request-ID": given}).headers["X-Request-ID"]
        assert (echoed == given) is kept


def test_requests_in_hand_are_bounded_but_health_is_exempt(demo_folder, serve):
    api = serve(max_requests=1, max_buffered_bytes=1000)
    refused(api.predict(rows=demo.ROWS * 20), 503, "bytes")
    with api.unfinished("POST", f"/v1/models/{demo.ORDINAL}/predict", 100, b"{"):
        until(lambda: api.services.bodies.buffers.used)
        refused(api.predict(), 503, "requests at once")
        ok(api.get("/healthz"))
    until(lambda: api.predict().is_success)
    assert api.services.bodies.buffers.used == 0


@pytest.mark.parametrize("prefix", ["ordsel", "/v1", "/docs/a", "//host", "/a b", "/a/../b", "/é"])
def test_a_prefix_must_be_a_plain_path_that_is_not_the_services_own(prefix):
    with pytest.raises(ValidationError, match="Write it as /ordsel"):
        Settings(root_path=prefix)


@pytest.mark.slow
def test_every_link_works_behind_a_prefix_that_the_proxy_keeps_or_removes(demo_folder, serve):
    api = serve(root_path="/ml/ordsel/", job_workers=1)
    batch = f"/v1/models/{demo.ORDINAL}/batch?wait={PATIENCE}"
    reply = api.post(f"/ml/ordsel{batch}", json={"dataset": demo.DATASET})
    job = ok(reply, 201)
    assert job == ok(api.get(reply.headers["Location"])) == ok(api.get("/v1/jobs"))["items"][0]

    rows, answers = api.folder.with_name("rows.csv"), api.folder.with_name("answers.parquet")
    rows.write_text(demo.CSV)
    command = ["predict", demo.ORDINAL, rows, "-o", answers, "--url", f"{api.base_url}/ml/ordsel"]
    assert not cli([*map(str, command)], standalone_mode=False)
    assert pl.read_parquet(answers)["label"].to_list() == ok(api.predict())["labels"]

    links = {reply.headers["Location"], job["result"]["download"]}
    for page in ("/ml/ordsel", "/", "/docs", f"/v1/models/{demo.ORDINAL}/report?wait=0"):
        links.update(re.findall(r"""(?:src=|href=|url: )["'](/[^"'?]*)""", api.get(page).text))
    assert len(links) >= 10
    for link in links:
        assert link.startswith("/ml/ordsel/")
        for path in (link, link.removeprefix("/ml/ordsel")):
            assert api.get(path, params={"wait": 0} if "report" in path else {}).is_success
    assert ok(api.get("/openapi.json"))["servers"] == [{"url": "/ml/ordsel"}]
    assert ok(api.get("/ml/ordsel/v2/models/absent"), 404).keys() == {"error"}
