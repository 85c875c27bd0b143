"""Schemathesis against a demo server. FUZZ_EXAMPLES and FUZZ_PHASES make the run longer."""

import json
import os
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from ordsel_server import demo
from tests.app import tools
from tests.app.harness import ok

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
]
OPTIONS = {
    "checks": ",".join(CHECKS),
    "phases": os.environ.get("FUZZ_PHASES", "examples,fuzzing"),
    "max-examples": os.environ.get("FUZZ_EXAMPLES", "8"),
    "seed": "0",
    "generation-database": "none",
    "suppress-health-check": "all",
    "request-timeout": "120",
}


@pytest.mark.tools
def test_no_request_gets_a_500_or_a_reply_outside_the_schema(launch, tmp_path):
    # A random fit may ask for hours of work.
    jobs = {"job_workers": 1, "job_seconds": 5, "max_queued_jobs": 100_000}
    api = launch(demo=True, log_level="info", **jobs)
    ok(api.fit("with-sets", coverage=0.9), 201)
    ok(api.upload("small", demo.loans(60)), 201)
    batch = ok(api.post(f"/v1/models/{demo.ORDINAL}/batch", json={"dataset": "small"}), 201)
    hooks = {"SCHEMATHESIS_HOOKS": str(Path(__file__).with_name("fuzz_hooks.py"))}
    command = [tools.PYTHON.with_name("schemathesis"), "run", f"{api.base_url}/openapi.json"]
    command += [f"--{name}={value}" for name, value in OPTIONS.items()]
    command += ["--no-shrink", "--continue-on-failure", "--no-color"]
    run = subprocess.run(command, env=os.environ | hooks | {"BATCH_JOB": batch["id"]}, cwd=tmp_path)

    for status in ("queued", "running"):
        while ok(api.get(f"/v1/jobs?status={status}&limit=0"))["total"]:
            time.sleep(1)
    ok(api.predict(demo.SELECTION))
    api.process.terminate()
    api.process.wait()
    lines = [json.loads(line) for line in api.log.read_bytes().splitlines() if line[:1] == b"{"]
    requests = [line for line in lines if "ms" in line and line["path"] != "/readyz"]
    statuses = Counter(line["status"] for line in requests)
    print("Replies:", dict(sorted(statuses.items())))
    print(
        "Jobs:", dict(Counter((line["kind"], line["status"]) for line in lines if "kind" in line))
    )
    # A job that fails after its request was answered shows only here.
    assert [line for line in lines if line["level"] == "error"] == []
    assert run.returncode == 0
    assert statuses[404] < statuses.total() / 3
