"""Shell commands that call this service, for a reader to copy."""

import json
import shlex
from dataclasses import dataclass

from fastapi import Request

from ordsel_server import demo

DATASET, MODEL = "my-table", "my-model"


@dataclass(frozen=True)
class Commands:
    request: Request

    def first_steps(self) -> dict[str, str]:
        data = {"dataset": DATASET, "target": "risk", "class_order": demo.RISKS}
        # With this seed, each class has three rows.
        table = demo.loans(9, seed=0).write_csv(float_precision=0).strip()
        methods = ["frank_hall_monotone", "proportional_odds"]
        return {
            "Upload a table": self._curl(f"/v1/datasets/{DATASET}", "-T -", table),
            "Fit a model": self._post(f"/v1/models/{MODEL}/fit", data | {"method": methods[0]}),
            "Predict": self.predict(MODEL, demo.ROWS[0]),
            "Compare methods": self._post("/v1/evaluations", data | {"methods": methods}),
        }

    def predict(self, model: str, row: object, version: int | None = None) -> str:
        query = f"?version={version}" if version else ""
        return self._post(f"/v1/models/{model}/predict{query}", {"rows": [row]})

    def _post(self, path: str, body: object) -> str:
        text = json.dumps(body, ensure_ascii=False)
        # A character that cannot be seen may not survive copying, or may steer the terminal.
        seen = "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text)
        return self._curl(path, "-d @-", seen)

    def _curl(self, path: str, option: str, body: str) -> str:
        """The shell expands nothing in a quoted here-document, and sets no limit to its size."""
        request = self.request
        origin = f"{request.url.scheme}://{request.url.netloc}".removeprefix("http://")
        url = shlex.quote(origin + request.scope.get("root_path", "") + path)
        key = ' -H "Authorization: Bearer $ORDSEL_API_KEY"' * bool(request.state.caller.digest)
        return f"curl {url}{key} {option} <<'END'\n{body}\nEND\n"
