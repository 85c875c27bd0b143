"""The examples in the README and the manual run as they are written."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from benchmarks.data import graded
from ordsel_server import demo
from tests.app import tools
from tests.app.harness import PATIENCE, ok

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
CLIENT_COMMAND = r"curl|(\.venv/bin/)?ordsel (fit|predict)"


def blocks(language):
    pattern = re.compile(f"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    return [block for page in PAGES for block in pattern.findall(page.read_text(encoding="utf-8"))]


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([\w./]*)#?([\w-]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
                assert anchor in anchors, (page, anchor)


def test_the_modules_that_are_named_exist():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    names = set(re.findall(r"\bordsel(?:_server)?(?:\.\w+){2,}|\bordsel_server\.\w+", text))
    assert "ordsel.core.decision.decide" in names
    for name in names:
        resolve_name(name)


@pytest.mark.parametrize("page", ["CONTRIBUTING.md", "docs/architecture.md"])
def test_the_source_paths_that_are_named_exist(page):
    paths = re.findall(r"`([\w./]+(?:/|\.pyi?))`", (ROOT / page).read_text("utf-8"))
    assert paths
    for path in paths:
        roots = ROOT, ROOT / "models/ordsel", ROOT / "app/ordsel_server"
        assert any((root / path).exists() for root in roots), path


@pytest.mark.tools
def test_commands_and_requests(demo_folder, launch, tmp_path):
    api = launch()
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"ORDSEL_URL": str(api.base_url), "PATH": path}

    def here(text):
        return text.replace("localhost:8000", f"127.0.0.1:{api.port}").replace(".venv/bin/", "")

    scripts = [block for block in blocks("sh") if re.match(CLIENT_COMMAND, block)]
    assert len(scripts) > 10
    for script in scripts:
        script = here(script).replace("curl ", "curl --silent --fail-with-body ")
        subprocess.run(["sh", "-exc", script], check=True, cwd=tmp_path, env=env)

    (triton,) = [block for block in blocks("python") if "tritonclient" in block]
    assert "low" in tools.run("-c", here(triton))

    loans = {"dataset": "loans", "target": "risk", "class_order": demo.RISKS}
    for i, document in enumerate(map(json.loads, blocks("json"))):
        if "labels" not in document:  # the README's reply
            request = loans | {"method": document} if "kind" in document else document
            ok(api.post(f"/v1/models/example-{i}/fit?wait={PATIENCE}", json=request), 201)


@pytest.mark.tools
@pytest.mark.filterwarnings("ignore:The time budget cut")  # which depends on the machine
@pytest.mark.parametrize("code", [block for block in blocks("python") if "from ordsel" in block])
def test_python(code, tmp_path, monkeypatch):
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    monkeypatch.chdir(tmp_path)
    X, positions = graded(150, 4, 3)
    y = np.array(demo.RISKS)[positions]
    pool = [DecisionTreeClassifier(max_depth=depth).fit(X, y) for depth in (1, 3)]
    given = {"X": X, "y": y, "positions": positions, "rows": X[:5], "fitted_pool": pool}
    exec(code, given | {"X_dsel": X, "y_dsel": y})
