import re
import threading

import pytest

from ordsel import kernels
from ordsel_server import demo
from tests.app.harness import PATIENCE, ok, refused, until


def operations(api):
    paths = ok(api.get("/openapi.json"))["paths"]
    return [(verb, path, op) for path, item in paths.items() for verb, op in item.items()]


def example_of(described):
    examples = [example["value"] for example in described.get("examples", {}).values()]
    return examples or [described["example"]]


@pytest.mark.slow
def test_every_operation_has_a_description_and_an_example_that_runs(demo_folder, serve):
    api = serve(demo=True)
    for verb, path, operation in operations(api):
        assert operation["description"]
        for parameter in operation.get("parameters", []):
            if parameter["required"]:
                path = path.replace(f"{{{parameter['name']}}}", str(example_of(parameter)[0]))
        content = operation.get("requestBody", {}).get("content")
        if operation["operationId"] == "import_model":  # a file has no example
            export = api.get(f"/v1/models/{demo.ORDINAL}/export").content
            ok(api.post(path, files={"file": export}), 201)
            continue
        for body in example_of(content["application/json"]) if content else [None]:
            response = api.request(verb, path, json=body)
            assert response.is_success, (verb, path, response.text)


def test_the_openapi_document_refers_only_to_schemas_that_it_holds(api):
    response = api.get("/openapi.json")
    named = set(re.findall(r'"\$ref":"([^"]+)"', response.text))
    held = {f"#/components/schemas/{name}" for name in response.json()["components"]["schemas"]}
    assert "#/components/schemas/ProblemDetails" in named <= held
    assert "HTTPValidationError" not in response.text


def test_swagger_ui_needs_no_other_site_and_offers_a_file_picker(api):
    page = api.get("/docs").text
    assets = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert len(assets) == 3
    assert all(asset.startswith("/") and api.get(asset).is_success for asset in assets)
    upload = next(op for _, _, op in operations(api) if op["operationId"] == "upload_dataset")
    form = next(iter(upload["requestBody"]["content"].values()))
    assert form["schema"]["properties"]["file"] == {"type": "string", "format": "binary"}
    assert upload["security"] == [{"HTTPBearer": []}]


def test_a_server_that_is_still_loading_is_alive_but_not_ready(demo_folder, serve, monkeypatch):
    loaded = threading.Event()
    monkeypatch.setattr(kernels, "warm", loaded.wait)
    try:
        api = serve(ready=False)
        refused(api.get("/readyz"), 503, "loading")
    finally:
        loaded.set()
    until(lambda: api.answers("/readyz"))
    assert api.metric("ordsel_cache_models") == 2


def test_a_second_demo_start_fits_nothing_more(demo_folder, serve):
    api = serve(demo=True)
    assert ok(api.get("/v1/jobs"))["total"] == 3
    assert ok(api.get(f"/v1/models/{demo.ORDINAL}"))["versions"] == [1, 2]


def test_the_openapi_document_types_each_result_that_jobs_give(api, name):
    schemas = ok(api.get("/openapi.json"))["components"]["schemas"]
    options = schemas["Job"]["properties"]["result"]["anyOf"]
    names = [option["$ref"].rpartition("/")[2] for option in options if "$ref" in option]
    jobs = {
        "FitResult": api.fit(name),
        "BatchResult": api.post(
            f"/v1/models/{name}/batch?wait={PATIENCE}", json={"dataset": demo.DATASET}
        ),
        "Evaluation": api.post(
            f"/v1/evaluations?wait={PATIENCE}",
            json=demo.EVALUATION | {"folds": 2, "methods": ["all_threshold"]},
        ),
    }
    for kind, reply in jobs.items():
        result, schema = ok(reply, 201)["result"], schemas[kind]
        assert kind in names
        assert set(schema["required"]) <= result.keys() <= schema["properties"].keys()
    assert [next(iter(entry)) for entry in result["leaderboard"]][:2] == ["name", "name"]


def test_a_dataset_does_not_show_what_only_the_encoder_needs(api):
    column = ok(api.get(f"/v1/datasets/{demo.DATASET}"))["columns"][0]
    assert column.keys() >= {"name", "type", "missing", "unit"}
    assert column.keys().isdisjoint({"heeds_units", "largest", "shown_as_percent"})
