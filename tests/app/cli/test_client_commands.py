import io
import json
import os
import pty
import re
import socket
import subprocess
import sys
from contextlib import suppress
from types import SimpleNamespace

import polars as pl
import pytest

from ordsel.core.errors import TooLarge
from ordsel_server import demo
from ordsel_server.cli import main
from ordsel_server.cli.client import Client
from ordsel_server.prediction.prevalence.task import PrevalenceCall
from tests.app.harness import COMMAND, LINEAR, ok

FIT = ("--target", "risk", "--class-order", "low,medium,high", "--method", json.dumps(LINEAR))


@pytest.fixture
def ordsel(api, tmp_path, monkeypatch, capsysbinary):
    """Runs a command in this process, in a folder that holds `rows.csv`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ORDSEL_URL", f"127.0.0.1:{api.port}")
    demo.loans(40, 1).with_columns(id=pl.format("00{}", pl.row_index())).write_csv("rows.csv")

    def run(*arguments, code=0):
        capsysbinary.readouterr()
        monkeypatch.setattr(sys, "argv", ["ordsel", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        out, err = capsysbinary.readouterr()
        # A service in this process logs to the same stream.
        lines = [line for line in err.decode().splitlines() if not line.startswith("{")]
        assert (stopped.value.code or 0) == code, lines
        if code:
            assert (out, len(lines)) == (b"", 1)
        return SimpleNamespace(out=out.decode(), err="\n".join(lines))

    return run


def test_from_a_file_to_answers_and_on_to_another_name(api, ordsel, name):
    demo.loans().write_csv(f"{name}.csv")
    assert f"Version 1 of {name} is live" in ordsel("fit", f"{name}.csv", *FIT).out
    assert name in ordsel("models").out
    assert "low, medium, high" in ordsel("models", name).out
    answer = ok(api.predict(name, pl.read_csv("rows.csv").to_dicts()))
    assert json.loads(ordsel("predict", name, "rows.csv", "--json").out) == answer
    table = pl.read_csv(io.StringIO(ordsel("predict", name, "rows.csv").out))
    assert table["label"].to_list() == answer["labels"]
    ordsel("predict", name, "rows.csv", "-o", "answers.parquet")
    assert pl.read_parquet("answers.parquet").equals(table)
    ordsel("export", name)
    assert "exists" in ordsel("export", name, code=6).err
    job = json.loads(ordsel("import", f"{name}.ordsel", "--no-promote", "--json").out)
    result = dict(job["result"])
    assert result.pop("validation")["group"] is None
    assert result == {"model": name, "version": 2, "live": False}
    assert job["id"] in ordsel("jobs", "--status", "succeeded").out
    assert json.loads(ordsel("jobs", job["id"], "--wait", "--json").out) == job
    assert json.loads(ordsel("models", name, "--live", 2, "--json").out)["live_version"] == 2


def test_fit_neither_overwrites_a_dataset_nor_uses_an_old_one(api, ordsel, name):
    demo.loans(100).write_csv(f"{name}.csv")
    assert "100 rows" in ordsel("upload", f"{name}.csv").out
    assert f"{name} (100 rows)" in ordsel("fit", name, *FIT).out
    demo.loans(200).write_csv(f"{name}.csv")
    assert "--replace" in ordsel("upload", f"{name}.csv", code=6).err
    done = ordsel("fit", f"{name}.csv", *FIT)
    assert "(200 rows)" in done.out
    assert "other content" in done.err
    assert ok(api.get(f"/v1/datasets/{name}"))["rows"] == 100
    assert "no file" in ordsel("fit", f"elsewhere/{name}.csv", *FIT, code=2).err


def test_fit_names_text_and_ordered_columns(ordsel, monkeypatch):
    sent = []
    monkeypatch.setattr(Client, "call", lambda *given, **_: sys.exit(sent.append(given[3])))
    fit = ("fit", "--dataset", "d", "--target", "y")
    ordsel(*fit, "--text", "a,b", "--ordered", "size=S,M", "--ordered", 'pay=["1,000", "2,000"]')
    assert sent[0]["text"] == ["a", "b"]
    assert sent[0]["ordered"] == {"size": ["S", "M"], "pay": ["1,000", "2,000"]}
    assert "--ordered" in ordsel(*fit, "--ordered", "size", code=2).err


@pytest.mark.parametrize("command", ["fit", "evaluate"])
def test_monotone_is_pairs_of_column_and_direction(ordsel, monkeypatch, command):
    sent = []
    monkeypatch.setattr(Client, "call", lambda *given, **_: sys.exit(sent.append(given[3])))
    start = (command, "--dataset", "d", "--target", "y", "--monotone")
    ordsel(*start, "debt=1, income=-1", "--monotone", '["a=b, c=+1"]')
    assert sent[0]["monotone"] == {"debt": 1, "income": -1, "a=b, c": 1}
    assert "COLUMN=1" in ordsel(*start, "debt=up", code=2).err


def test_fit_uses_auto_unless_told(ordsel, monkeypatch):
    sent = []
    monkeypatch.setattr(Client, "call", lambda *given, **_: sys.exit(sent.append(given[3])))
    ordsel(
        "fit",
        "--dataset",
        "d",
        "--target",
        "y",
        "--ignore",
        '["a,b"]',
        "--set",
        "seed=3",
        "--ordinal",
    )
    assert sent == [
        {
            "dataset": "d",
            "target": "y",
            "method": "auto",
            "ignore": ["a,b"],
            "seed": 3,
            "ordinal": True,
        }
    ]


def test_evaluate_ranks_methods(ordsel):
    given = ("evaluate", demo.DATASET, *FIT, "--method", "proportional_odds", "--folds", 2)
    lines = ordsel(*given).out.splitlines()
    assert lines[1].split()[:2] == ["method", "mae"]
    assert any(line.startswith("proportional_odds") for line in lines)
    assert "(baseline)" in lines[-1]


@pytest.mark.parametrize("limit", ["max_predict_rows", "max_reply_values"])
def test_a_file_over_a_limit_gives_the_same_answers(ordsel, demo_folder, serve, limit):
    small = serve(**{limit: 10})
    for options in ((), ("--json", "--id-column", "id"), ("--outputs", "selected,labels")):
        given = ("predict", demo.SELECTION, "rows.csv", *options)
        assert ordsel(*given, "--url", small.base_url).out == ordsel(*given).out
    assert [item["name"] for item in ok(small.get("/v1/datasets"))["items"]] == [demo.DATASET]


def test_a_batch_reads_values_as_one_request_does_and_leaves_nothing(api, ordsel):
    rows = demo.loans(5).with_columns(debt=pl.lit("1,250"), unused=pl.lit("01/02/2020"))
    rows.write_csv("open.csv", separator=";")
    at_once = pl.read_csv(ordsel("predict", demo.ORDINAL, "open.csv").out.encode())
    ordsel("predict", demo.ORDINAL, "open.csv", "-o", "answers.parquet")
    assert pl.read_parquet("answers.parquet").equals(at_once)
    (job,) = ok(api.get("/v1/jobs?limit=1"))["items"]
    assert api.get(job["result"]["download"]).status_code == 404
    ordsel("predict", demo.ORDINAL, "open.csv", "--json", "-o", "answers.parquet", code=2)


def test_json_lines_and_reading_options(api, ordsel, tmp_path):
    pl.DataFrame(demo.ROWS).write_ndjson("rows.jsonl")
    (tmp_path / "marked.csv").write_text(demo.CSV.replace(",,", ",unknown,"))
    for given in (["rows.jsonl"], ["marked.csv", "--read", "missing=unknown"]):
        assert json.loads(ordsel("predict", demo.ORDINAL, *given, "--json").out) == ok(
            api.predict()
        )


def test_failures_are_one_line_with_their_code_and_write_nothing(ordsel, tmp_path):
    (tmp_path / "kept.csv").write_text("kept")
    (tmp_path / "bad.csv").write_text(demo.CSV.replace("9000", "much"))
    before = sorted(tmp_path.iterdir())
    assert "much" in ordsel("predict", demo.ORDINAL, "bad.csv", "-o", "kept.csv", code=1).err
    assert "--class-order" in ordsel("fit", demo.DATASET, *FIT[:2], *FIT[4:], code=1).err
    assert "not an Ordsel export" in ordsel("import", "kept.csv", code=1).err
    assert "--target" in ordsel("fit", "rows.csv", code=2).err
    ordsel("predict", demo.ORDINAL, "rows.csv", "-o", "./rows.csv", code=2)
    for name in ("../jobs", "..", "a?b"):
        assert "no name" in ordsel("models", name, code=2).err
    assert "`ordsel models`" in ordsel("export", "absent", code=5).err
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://me:secret@127.0.0.1:{deaf.getsockname()[1]}"
        assert "secret" not in ordsel("--url", url, "export", demo.ORDINAL, code=3).err
    assert sorted(tmp_path.iterdir()) == before
    assert (tmp_path / "kept.csv").read_text() == "kept"


def test_the_key_comes_from_the_environment(ordsel, serve, monkeypatch):
    locked = serve(api_key="a-long-enough-secret")
    assert "ORDSEL_API_KEY" in ordsel("models", "--url", locked.base_url, code=4).err
    monkeypatch.setenv("ORDSEL_API_KEY", "a-long-enough-secret\n")
    assert json.loads(ordsel("models", "--url", locked.base_url, "--json").out)["items"] == []


def test_an_interrupt_cancels_the_job(api, ordsel, name, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr("ordsel_server.cli.client.time", SimpleNamespace(sleep=interrupt))
    slow = {"kind": "frank_hall", "learner": {"kind": "random_forest", "n_estimators": 2000}}
    given = ("fit", demo.DATASET, *FIT[:4], "--name", name, "--method", json.dumps(slow))
    assert "cancelled" in ordsel(*given, code=130).err


def test_a_terminal_gets_a_table_and_a_bar_and_text_stays_text(api, tmp_path):
    hostile = "[red]a[/red]\x1b]0;title\x07:smile:"
    pl.DataFrame(demo.ROWS).with_columns(id=pl.lit(hostile)).write_parquet(tmp_path / "[b]rows")
    given = ["predict", demo.ORDINAL, tmp_path / "[b]rows", "--id-column", "id"]
    given += ["--outputs", "labels,probabilities,reasons"]
    ours, theirs = pty.openpty()
    env = os.environ | {"ORDSEL_URL": str(api.base_url), "TERM": "xterm"}
    with subprocess.Popen([*COMMAND, *given], stdout=theirs, stderr=theirs, env=env) as process:
        os.close(theirs)
        screen = b""
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                screen += chunk
        os.close(ours)
    assert process.returncode == 0, screen
    assert b"Sending [b]rows" in screen
    assert rb"[red]a[/red]\x1b]0;title\x07:smile:  low" in screen
    assert b"contribution_debt" in screen
    assert not re.search(rb"\.\d{5}", screen)


def test_client_commands_read_a_pipe_and_import_no_heavy_library(api):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "predict", demo.ORDINAL, "-"]
    done = subprocess.run(
        [*command, "--url", str(api.base_url)], input=demo.CSV, capture_output=True, text=True
    )
    assert done.stdout.startswith("label,probability_low")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "httpx" in imported
    assert not imported & {"sklearn", "numba", "polars", "numpy", "fastapi"}


def test_coefficients(api, ordsel, name):
    ok(api.fit(name, method="proportional_odds"), 201)
    table = ok(api.get(f"/v1/models/{name}"))["coefficient_table"]
    assert json.loads(ordsel("coefficients", name, "--version", 1, "--json").out) == table
    out = ordsel("coefficients", name).out
    for text in (
        "housing=rent",
        f"{table['terms'][1]['coefficient']:.4g}",
        "low | medium",
        "(all)",
    ):
        assert text in out
    assert "proportional_odds" in ordsel("coefficients", demo.ORDINAL, code=1).err


@pytest.mark.slow
def test_prevalence_of_a_file_of_any_size_or_a_dataset(api, ordsel, name, monkeypatch):
    rows = pl.read_csv("rows.csv").to_dicts()
    reply = ok(api.post(f"/v1/models/{demo.ORDINAL}/prevalence", json={"rows": rows}))
    command = ("prevalence", demo.ORDINAL)
    assert json.loads(ordsel(*command, "rows.csv", "--json").out) == reply
    line = ordsel(*command, "rows.csv").out.splitlines()[1].split()
    assert line[:3] == ["low", f"{reply['prevalence'][0]:.4f}", f"{reply['intervals'][0][0]:.4f}"]
    assert json.loads(ordsel(*command, demo.DATASET, "--json").out)["rows"] == 600
    demo.loans(300, 4).write_csv(f"{name}.csv")
    other = json.loads(ordsel(*command, "rows.csv", "--labelled", f"{name}.csv", "--json").out)
    assert 0 < abs(other["prevalence"][0] - reply["prevalence"][0]) < 0.1
    assert "Give either" in ordsel(*command, code=2).err

    def too_large(*_):
        raise TooLarge

    monkeypatch.setattr(PrevalenceCall, "decode", too_large)
    before = ok(api.get("/v1/datasets"))["total"]
    assert json.loads(ordsel(*command, "rows.csv", "--json").out) == reply
    assert ok(api.get("/v1/datasets"))["total"] == before
