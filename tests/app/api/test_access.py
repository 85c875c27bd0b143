import pytest

from ordsel_server import demo
from ordsel_server.api.guard import check_local
from ordsel_server.api.keys import Keys, Scope
from ordsel_server.errors import Forbidden
from tests.app.harness import ok, refused

HEALTH = {"healthz", "readyz", "server_live", "server_ready"}


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def operations(api):
    for path, item in ok(api.get("/openapi.json"))["paths"].items():
        for verb, operation in item.items():
            yield operation["operationId"], verb, path.format(name="x", id="x", version=1)


@pytest.mark.parametrize(
    ("headers", "cause"),
    [
        ({"X-Forwarded-For": "127.0.0.1"}, "proxy"),
        ({"Forwarded": "for=127.0.0.1"}, "proxy"),
        ({"Host": "localhost.example"}, "host"),
        ({"Host": "127.0.0.1.example:80"}, "host"),
        ({"Origin": "http://site.example"}, "page"),
        ({"Origin": "http://127.0.0.1:1"}, "page"),
        ({"Origin": "null"}, "page"),
        ({"Sec-Fetch-Site": "cross-site"}, "page"),
    ],
)
def test_without_a_key_only_direct_local_callers_are_served(api, headers, cause):
    refused(api.predict(headers=headers), 403, cause)
    refused(api.get("/v1/datasets", headers=headers), 403, cause)
    ok(api.get("/healthz", headers=headers))


@pytest.mark.parametrize(
    "host", ["localhost", "LOCALHOST:8000", "[::1]", "[::1]:80", "127.0.0.2:1"]
)
def test_the_services_own_pages_are_local(api, host):
    own = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
    ok(api.predict(headers=own))


def test_the_callers_address_must_be_loopback():
    check_local("::ffff:127.0.0.1", {})
    for peer in ("192.0.2.1", ""):
        with pytest.raises(Forbidden, match="another machine"):
            check_local(peer, {})


def test_with_a_key_all_but_health_and_the_docs_need_it(demo_folder, serve):
    api = serve(api_key="opensesame")
    for id, verb, path in operations(api):
        for headers in ({}, bearer("opensesamf"), {"Authorization": "Basic x"}):
            response = api.request(verb, path, headers=headers)
            assert response.status_code == (200 if id in HEALTH else 401)
    assert api.predict().headers["WWW-Authenticate"] == "Bearer"
    assert api.get("/docs").is_success
    ok(api.predict(headers=bearer("opensesame") | {"Host": "x.example", "Via": "1.1 proxy"}))


def test_a_predict_key_reads_no_rows_and_changes_nothing(demo_folder, serve):
    api = serve()
    Keys(api.services.storage.catalogue).add("low", "app", Scope.PREDICT)
    Keys(api.services.storage.catalogue).add("middle", "analyst", Scope.INSPECT)
    refused(api.predict(), 401)
    api.headers.update(bearer("low"))
    allowed = {
        id for id, verb, path in operations(api) if api.request(verb, path).status_code != 403
    }
    reading = {"list_models", "get_model", "list_versions", "get_version", "list_methods"}
    v2 = {"infer", "infer_version", "server_metadata"}
    v2 |= {"model_metadata", "version_metadata", "model_ready", "version_ready"}
    assert allowed == {"predict", "prevalence", "metrics"} | HEALTH | reading | v2
    ok(api.predict(demo.SELECTION))
    refused(api.predict(demo.SELECTION, outputs=["neighbours"]), 403, "`inspect`")
    path = f"/v1/models/{demo.SELECTION}/predict?outputs=neighbours"
    refused(api.post(path, content=demo.CSV), 403, "`inspect`")
    api.headers.update(bearer("middle"))
    ok(api.post(path, content=demo.CSV))
    for id, verb, path in operations(api):
        assert (api.request(verb, path).status_code != 403) == (id in allowed)
    refused(api.get("/v1/datasets"), 403, "`inspect` scope", "`admin`")


def test_a_revoked_key_fails_at_once_and_the_service_stays_closed(serve):
    api = serve()
    keys = Keys(api.services.storage.catalogue)
    id = keys.add("only", "only", Scope.ADMIN)
    ok(api.get("/v1/datasets", headers=bearer("only")))
    keys.revoke(id)
    refused(api.get("/v1/datasets", headers=bearer("only")), 401, "revoked")
    refused(api.get("/v1/datasets"), 401)


def test_each_key_has_its_own_rate(serve):
    api = serve(api_key="fast")
    Keys(api.services.storage.catalogue).add("slow", "slow", Scope.PREDICT, rate_limit=0.001)
    ok(api.get("/v1/models", headers=bearer("slow")))
    response = api.get("/v1/models", headers=bearer("slow"))
    refused(response, 429, "0.001")
    assert response.headers["Retry-After"]
    ok(api.get("/v1/models", headers=bearer("fast")))


def test_a_generated_key_is_private_and_made_once(serve):
    api = serve()
    keys, path = Keys(api.services.storage.catalogue), api.folder / "api-key"
    for _ in range(2):
        keys.ensure_one(path)
    assert (len(keys.all()), path.stat().st_mode & 0o777) == (1, 0o600)
    ok(api.get("/v1/datasets", headers=bearer(path.read_text().strip())))
