import json
import re

import pytest

from ordsel_server import demo
from tests.app import tools
from tests.app.harness import ok

SCRIPT = """
import io, json, sys
from generated import Client, models, types
from generated.api.datasets import upload_dataset
from generated.api.fitting import fit
from generated.api.prediction import predict
from generated.models import PredictJsonPredictRequest as Rows

url, name, request, rows = sys.argv[1], sys.argv[2], *map(json.loads, sys.argv[3:])
client = Client(url, raise_on_unexpected_status=True)
file = types.File(io.BytesIO(sys.stdin.buffer.read()), "loans.csv")
dataset = upload_dataset.sync(name, client=client, body=models.UploadDatasetFilesBody(file))
assert (dataset.name, dataset.rows) == (name, 600), dataset
job = fit.sync(name, client=client, body=models.FitRequest.from_dict(request), wait=300)
assert (job.status, job.version) == ("succeeded", 1), job
answer = predict.sync(name, client=client, body=Rows.from_dict({"rows": rows}))
problem = predict.sync("absent", client=client, body=Rows(rows=[[1]]))
assert isinstance(problem, models.ProblemDetails), problem
print(json.dumps(answer.to_dict()))
"""


@pytest.mark.tools
def test_a_generated_client_uploads_fits_and_predicts(api, name, tmp_path):
    (tmp_path / "openapi.json").write_bytes(api.get("/openapi.json").content)
    options = ("--path", "openapi.json", "--meta", "none", "--output-path", "generated")
    said = tools.run("-m", "openapi_python_client", "generate", *options, cwd=tmp_path)
    # The generator knows no CSV bodies. It must leave nothing else out.
    complaints = re.findall(r"^(?:Un|Invalid|Fail|Could|Cannot).*", said, re.MULTILINE)
    assert complaints == ["Unsupported content type text/csv"] * 2  # predict and prevalence
    given = map(json.dumps, (demo.FITS["selection"] | {"dataset": name}, demo.ROWS))
    table = demo.loans().write_csv()
    printed = tools.run("-c", SCRIPT, api.base_url, name, *given, cwd=tmp_path, input=table)
    assert json.loads(printed) == ok(api.predict(demo.SELECTION)) | {"model": name}
