import gzip
import json
import struct
import zlib

import numpy as np
import polars as pl
import pytest

from ordsel_server import demo
from ordsel_server.api.v2.inputs import DTYPES
from tests.app.harness import ok

LENGTH = "Inference-Header-Content-Length"
BINARY = {"binary_data_output": True}
X = np.random.default_rng(0).normal(size=(300, 3)).round(3)
COLUMNS = [
    {
        "name": name,
        "shape": [2],
        "datatype": "BYTES" if name == "housing" else "FP64",
        "data": [row[name] for row in demo.ROWS],
    }
    for name in demo.ROWS[0]
]


@pytest.fixture(scope="module")
def numeric(api):
    table = pl.DataFrame(X, ["a", "b", "c"]).with_columns(y=np.digitize(X.sum(1), [-1, 1]) * 5)
    ok(api.upload("v2-numbers", table), 201)
    ok(api.fit("v2-numbers", dataset="v2-numbers", target="y"), 201)
    return "v2-numbers"


def packed(arrays, **fields):
    """A request's body and headers, with every input in binary."""
    inputs, tail = [], b""
    for name, array in arrays.items():
        if array.dtype.kind == "U":
            texts = [text.encode() for text in array.ravel()]
            datatype, raw = "BYTES", b"".join(struct.pack("<I", len(t)) + t for t in texts)
        else:
            datatype, raw = {v: k for k, v in DTYPES.items()}[array.dtype], array.tobytes()
        size = {"binary_data_size": len(raw)}
        inputs.append(
            {"name": name, "shape": array.shape, "datatype": datatype, "parameters": size}
        )
        tail += raw
    head = json.dumps({"inputs": inputs, **fields}).encode()
    return {"content": head + tail, "headers": {LENGTH: str(len(head))}}


def outputs(response):
    assert response.status_code == 200, response.text
    end = int(response.headers.get(LENGTH, len(response.content)))
    found = {}
    for output in json.loads(response.content[:end])["outputs"]:
        values = output.get("data")
        if values is None:
            start, end = end, end + output["parameters"]["binary_data_size"]
            raw, values = response.content[start:end], []
            if output["datatype"] != "BYTES":
                raw, values = b"", np.frombuffer(raw, DTYPES[output["datatype"]])
            while raw:
                stop = 4 + struct.unpack_from("<I", raw)[0]
                raw, values = raw[stop:], [*values, raw[4:stop].decode()]
        found[output["name"]] = np.reshape(values, output["shape"]).tolist()
    assert end == len(response.content)
    return found


def failed(response, status, *words):
    assert (response.status_code, response.headers["content-type"]) == (status, "application/json")
    assert response.json().keys() == {"error"}
    for word in words:
        assert word in response.json()["error"]


def expected(api, model, rows, **fields):
    answer = ok(api.predict(model, rows, **fields))
    return {name: answer[name] for name in ("labels", "probabilities")}


def test_health_and_metadata(api):
    assert ok(api.get("/v2/health/live"))["live"]
    assert ok(api.get("/v2/health/ready"))["ready"]
    assert ok(api.get("/v2"))["extensions"] == ["binary_tensor_data"]
    assert ok(api.get(f"/v2/models/{demo.ORDINAL}/versions/2/ready"))["ready"]
    assert ok(api.get(f"/v2/models/{demo.ORDINAL}"))["versions"] == ["1", "2"]
    about = ok(api.get(f"/v2/models/{demo.SELECTION}/versions/1"))
    assert about["inputs"][3] == {"name": "housing", "datatype": "BYTES", "shape": [-1]}
    assert json.loads(about["parameters"]["classes"]) == demo.RISKS
    declared = [output for output in about["outputs"] if output["name"] != "sets"]
    request = {"inputs": COLUMNS, "outputs": [{"name": output["name"]} for output in declared]}
    given = ok(api.post(f"/v2/models/{demo.SELECTION}/infer", json=request))["outputs"]
    assert [(o["name"], o["datatype"], [-1, *o["shape"][1:]]) for o in given] == [
        tuple(output.values()) for output in declared
    ]


@pytest.mark.parametrize("parameters", [None, BINARY])
def test_every_output_is_what_predict_gives(api, parameters):
    names = ["labels", "probabilities", "competences", "route", "member_labels"]
    answer = ok(api.predict(demo.SELECTION, outputs=[*names, "selected", "neighbours"]))
    asked = [{"name": name} for name in (*names, "selected", "distances", "neighbours")]
    request = {"inputs": COLUMNS[::-1], "outputs": asked, "parameters": parameters}
    found = outputs(api.post(f"/v2/models/{demo.SELECTION}/infer", json=request))
    assert list(found) == [output["name"] for output in asked]
    assert all(found[name] == answer[name] for name in names)
    assert [np.flatnonzero(row).tolist() for row in found["selected"]] == answer["selected"]
    assert found["neighbours"] == [row["rows"] for row in answer["neighbours"]]
    assert found["distances"] == [row["distances"] for row in answer["neighbours"]]


@pytest.mark.parametrize("parameters", [None, BINARY])
def test_outputs_have_scikit_learns_names_too(api, numeric, parameters):
    asked = [{"name": name} for name in ("predict_proba", "predict", "labels")]
    request = packed({"x": X[:5]}, outputs=asked, parameters=parameters)
    answer = expected(api, numeric, X[:5].tolist())
    assert outputs(api.post(f"/v2/models/{numeric}/infer", **request)) == {
        "predict_proba": answer["probabilities"],
        "predict": [[label] for label in answer["labels"]],
        "labels": answer["labels"],
    }


def test_only_a_request_that_mlserver_could_take_gets_its_default_output(api):
    path, typed = f"/v2/models/{demo.ORDINAL}/infer", {"content_type": "pd"}
    ours = ["labels", "probabilities"]
    for parameters, names in ((typed, ["predict"]), (typed | BINARY, ours), ({}, ours)):
        found = outputs(api.post(path, json={"inputs": COLUMNS, "parameters": parameters}))
        assert list(found) == names


@pytest.mark.parametrize(
    ("kind", "good", "bad"),
    [
        ("base64", "b3du", ["own", "/w==", "é"]),
        ("pd_json", '"own"', ["own", "[" * 300 + "]" * 300]),
    ],
)
def test_text_is_decoded_as_its_content_type_says(api, kind, good, bad):
    def ask(cell):
        housing = COLUMNS[3] | {"data": [None, cell], "parameters": {"content_type": kind}}
        request = {"inputs": [*COLUMNS[:3], housing], "outputs": [{"name": "probabilities"}]}
        return api.post(f"/v2/models/{demo.ORDINAL}/infer", json=request)

    rows = [row | {"housing": cell} for row, cell in zip(demo.ROWS, (None, "own"), strict=True)]
    assert outputs(ask(good))["probabilities"] == ok(api.predict(rows=rows))["probabilities"]
    for cell in bad:
        failed(ask(cell), 400, "'housing'", kind, "element 1")


def test_versions_ids_and_warnings(api):
    row = {"name": "x", "shape": [1, 4], "datatype": "BYTES", "data": [[1.5, "2", None, "boat"]]}
    path = f"/v2/models/{demo.ORDINAL}/versions/2/infer"
    response = api.post(path, json={"id": "mine", "inputs": [row]})
    assert outputs(response) == expected(api, demo.ORDINAL, [[1.5, 2, None, "boat"]], version=2)
    reply = response.json()
    assert (reply["model_name"], reply["model_version"], reply["id"]) == (demo.ORDINAL, "2", "mine")
    assert "boat" in json.loads(reply["parameters"]["warnings"])[0]


@pytest.mark.parametrize("dtype", [name for name in DTYPES if name != "BOOL"])
def test_a_matrix_or_columns_of_any_number_type(api, numeric, dtype):
    rows, path = np.abs(X[:5] * 2).astype(DTYPES[dtype]), f"/v2/models/{numeric}/infer"
    answer = expected(api, numeric, rows.tolist())
    assert outputs(api.post(path, **packed({"a": rows}, parameters=BINARY))) == answer
    columns = {"other": rows, "c": rows[:, 2:], "a": rows[:, 0], "b": rows[:, 1]}
    assert outputs(api.post(path, **packed(columns))) == answer


def test_numbered_categories_and_booleans_in_a_matrix(api, name):
    rows = np.column_stack([X[:, 0], np.where(X[:, 1] > 0, 0.1, 2), X[:, 2] > 0]).astype("f4")
    columns = {"a": X[:, 0], "b": np.where(X[:, 1] > 0, 0.1, 2), "c": X[:, 2] > 0}
    table = pl.DataFrame(columns | {"y": (X.sum(1) > 0) * 1})
    ok(api.upload(name, table), 201)
    ok(api.fit(name, dataset=name, target="y", categorical=["b"]), 201)
    response = api.post(f"/v2/models/{name}/infer", **packed({"x": rows}))
    assert "warnings" not in response.json()["parameters"]
    answer = expected(api, name, table.to_dicts())
    np.testing.assert_allclose(outputs(response)["probabilities"], answer["probabilities"], 1e-4)


def test_nan_is_missing_and_a_vector_is_one_row(api, numeric):
    found = api.post(f"/v2/models/{numeric}/infer", **packed({"x": np.array([1, np.nan, 2])}))
    assert outputs(found) == expected(api, numeric, [[1, None, 2]])


@pytest.mark.parametrize("binary", [True, False])
def test_many_rows_with_text(api, binary):
    table = demo.loans(30_000, seed=1).drop("risk")
    arrays = {cells.name: np.array(cells.to_list()) for cells in table}
    request = packed(arrays, outputs=[{"name": "labels", "parameters": {"binary_data": binary}}])
    found = outputs(api.post(f"/v2/models/{demo.SELECTION}/infer", **request))
    assert found["labels"] == expected(api, demo.SELECTION, table.rows())["labels"]


def test_a_batch_in_turns_has_the_same_answers(api, monkeypatch):
    arrays = {cells.name: np.array(cells.to_list()) for cells in demo.loans(100)}
    request, path = packed(arrays, parameters=BINARY), f"/v2/models/{demo.SELECTION}/infer"
    whole = outputs(api.post(path, **request))
    monkeypatch.setattr("ordsel_server.prediction.call.TURN_VALUES", 40)
    assert outputs(api.post(path, **request)) == whole


@pytest.mark.parametrize(
    ("encoding", "squeeze"), [("gzip", gzip.compress), ("deflate", zlib.compress)]
)
def test_compressed_bodies(api, numeric, encoding, squeeze):
    request, path = packed({"x": np.tile(X, (100, 1))}), f"/v2/models/{numeric}/infer"
    body, headers = squeeze(request["content"]), request["headers"] | {"Content-Encoding": encoding}
    assert outputs(api.post(path, content=body, headers=headers)) == outputs(
        api.post(path, **request)
    )
    for broken in (body[:-3], body + b"x", request["content"]):
        failed(api.post(path, content=broken, headers=headers), 400, "gzip or deflate")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"shape": [3, 2]}, "[rows, 3]"),
        ({"shape": [3, 3]}, "6 values"),
        ({"shape": [0, 3], "data": []}, "at least one row"),
        ({"shape": [-1, 3]}, "shape"),
        ({"shape": [1, 2, 3]}, "shape"),
        ({"data": [[1, 2], [3, 4], [5, 6]]}, "rows"),
        ({"data": [1, 2, "3", 4, 5, 6]}, "element 2"),
        ({"data": [1, 2, 3, True, 5, 6]}, "element 3"),
        ({"data": "123456"}, "list"),
        ({"data": None}, "either"),
        ({"datatype": "FP8"}, "datatype"),
        ({"datatype": "BYTES", "data": [*"12345x"]}, "Row 1, column"),
        ({"name": "a", "shape": [3], "data": [1, 2, 3]}, "columns 'b', 'c'"),
        ({"data": None, "parameters": {"binary_data_size": 48}}, "48 bytes"),
    ],
)
def test_bad_tensors(api, numeric, change, cause):
    tensor = {"name": "x", "shape": [2, 3], "datatype": "FP64", "data": [1, 2, 3, 4, 5, 6]} | change
    failed(api.post(f"/v2/models/{numeric}/infer", json={"inputs": [tensor]}), 400, cause)


def test_bad_requests(api, numeric):
    path = f"/v2/models/{numeric}/infer"
    failed(api.post(path), 400, "empty")
    failed(api.post(path, json=[]), 400)
    failed(api.post(path, **packed({"x": X * np.inf})), 400, "Row 0")
    failed(api.post(path, **packed({"a": X[:, 0], "b": X[:, 1], "c": X[1:, 2]})), 400, "[299]")
    failed(api.post(path, **packed({"x": X}, outputs=[{"name": "route"}])), 400, "probabilities")
    failed(api.post(f"/v2/models/{demo.ORDINAL}/infer", json={"inputs": COLUMNS * 2}), 400, "twice")
    for length in ("-1", "x", "9" * 5000, "99999"):
        failed(api.post(path, content=b"{}", headers={LENGTH: length}), 400, LENGTH)
    failed(api.post("/v2/models/absent/infer", json={"inputs": COLUMNS}), 404, "absent")
    failed(api.get(f"/v2/models/{numeric}/versions/9/ready"), 404, "version 9")
    failed(api.get(f"/v2/models/{numeric}/versions/latest"), 400, "version")
    failed(api.get("/v2/repository/index"), 404)
    failed(api.get(path), 405)


def test_damaged_bodies_are_never_a_server_error(api):
    table = demo.loans(3).drop("risk")
    request = packed({cells.name: np.array(cells.to_list()) for cells in table}, parameters=BINARY)
    random, statuses = np.random.default_rng(0), set()
    for _ in range(300):
        body = bytearray(request["content"])
        body[-random.integers(1, random.choice([100, len(body)]))] = random.choice(
            [*b'\0\xff19-"[']
        )
        path = f"/v2/models/{demo.SELECTION}/infer"
        statuses.add(api.post(path, content=bytes(body), headers=request["headers"]).status_code)
    assert statuses == {200, 400}


def test_keys_and_limits_are_those_of_predict(demo_folder, serve):
    from ordsel_server.api.keys import Keys, Scope, new_secret

    api, path = serve(max_predict_rows=2, max_predict_bytes=5000), f"/v2/models/{demo.SELECTION}"
    keys, secret, slow = Keys(api.services.storage.catalogue), new_secret(), new_secret()
    keys.add(secret, "shop", Scope.PREDICT, None)
    keys.add(slow, "slow", Scope.PREDICT, 0.001)
    ok(api.get("/v2/health/ready"))
    failed(api.get(path), 401, "Authorization")
    api.headers["Authorization"] = f"Bearer {slow}"
    ok(api.get(path))
    failed(response := api.get(path), 429)
    assert response.headers["Retry-After"]
    api.headers["Authorization"], path = f"Bearer {secret}", f"{path}/infer"
    ok(api.post(path, json={"inputs": COLUMNS}))
    assert api.metric("ordsel_predicted_rows_total", model=demo.SELECTION) == 2
    failed(api.post(path, json={"inputs": COLUMNS, "outputs": [{"name": "distances"}]}), 403)
    huge = {"name": "x", "shape": [2**40, 4], "datatype": "FP64", "data": []}
    failed(api.post(path, json={"inputs": [huge]}), 413, "rows")
    bomb = gzip.compress(bytes(10**6))
    failed(api.post(path, content=bomb, headers={"Content-Encoding": "gzip"}), 413, "5,000 bytes")
    assert api.services.bodies.buffers.used == 0


@pytest.mark.parametrize("datatype", ["FP16", "FP32"])
def test_a_narrow_float_finds_its_category(api, name, datatype):
    api.upload(name, b"dose,y\n" + b"0.1,0\n0.2,1\n0.3,2\n" * 10)
    method = {"kind": "proportional_odds"}
    ok(api.fit(name, dataset=name, target="y", categorical=["dose"], method=method), 201)
    dose = np.array([0.3], datatype.replace("FP", "float"))
    as_json = {"name": "dose", "shape": [1], "datatype": datatype, "data": dose.tolist()}
    for request in {"json": {"inputs": [as_json]}}, packed({"dose": dose}):
        assert ok(api.post(f"/v2/models/{name}/infer", **request))["outputs"][0]["data"] == [2]


@pytest.mark.parametrize("rows", [2, 3000])
@pytest.mark.parametrize("column", ["income", "housing"])
def test_infinity_is_refused_among_few_and_among_many(api, column, rows):
    arrays = {name: np.ones(rows) for name in demo.ROWS[0]}
    arrays[column][1] = np.inf
    failed(api.post(f"/v2/models/{demo.ORDINAL}/infer", **packed(arrays)), 400, column, "ow 1")


def test_a_row_is_answered_alike_among_few_and_among_many(api):
    gaps = [column | {"shape": [3], "data": [*column["data"], None]} for column in COLUMNS]
    many = [column | {"shape": [3000], "data": column["data"] * 1000} for column in gaps]
    path = f"/v2/models/{demo.ORDINAL}/infer"
    few, many = (outputs(api.post(path, json={"inputs": inputs})) for inputs in (gaps, many))
    assert many == {name: values * 1000 for name, values in few.items()}
