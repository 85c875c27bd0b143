"""Swagger UI in headless Chromium."""

import json

import pytest

from ordsel_server import demo
from tests.app.harness import ok

pytestmark = pytest.mark.tools


def opened(tab, operation, name=None):
    block = tab.locator(f"[id^=operations-][id$='-{operation}']")
    block.locator(".opblock-summary-control").click()
    if name:
        block.locator("[data-param-name=name] input").fill(name)
    return block


def executed(tab, block):
    """The reply, once the page shows it."""
    with tab.expect_response(lambda reply: reply.request.method != "GET") as sent:
        block.get_by_role("button", name="Execute").click()
    block.locator(".live-responses-table").get_by_text(str(sent.value.status)).first.wait_for()
    return sent.value.json()


def test_a_newcomer_tries_the_examples_as_they_stand(api, name, tab):
    tab.goto(f"{api.base_url}/docs")
    assert tab.get_by_role("link", name="Back to the models").get_attribute("href") == "/"
    paths = [one.get_attribute("data-path") for one in tab.locator(".opblock-summary-path").all()]
    steps = "/v1/datasets/{name}", "/v1/models/{name}/fit", "/v1/models/{name}/predict"
    assert 0 == paths.index(steps[0]) < paths.index(steps[1]) < paths.index(steps[2]) < 10

    assert "Choose a file" in executed(tab, opened(tab, "import_model"))["detail"]
    upload = opened(tab, "upload_dataset", name)
    assert "Choose a file" in executed(tab, upload)["detail"]
    upload.get_by_label("Request content type").select_option("application/json")
    assert json.loads(upload.locator("textarea").input_value()).keys() == {"rows"}
    assert executed(tab, upload)["rows"] == 2
    ok(api.delete(f"/v1/datasets/{name}"), 204)

    upload.get_by_label("Request content type").select_option("multipart/form-data")
    table = demo.loans(60).rename({"debt": "owed", "housing": "home"}).write_csv().encode()
    file = {"name": "loans.csv", "mimeType": "text/csv", "buffer": table}
    upload.locator("input[type=file]").set_input_files(file)
    assert executed(tab, upload)["rows"] == 60

    ok(api.fit(name, dataset=name, target="risk", class_order=demo.RISKS), 201)
    assert "'owed', 'home'" in executed(tab, opened(tab, "predict", name))["detail"]
