import asyncio

import numpy as np
import pytest

from ordsel.model import FittedModel
from ordsel_server import demo
from ordsel_server.prediction.bundles import Bundles
from ordsel_server.prediction.call import Decoded

MOST_ROWS = 6


@pytest.fixture
def models(api):
    services = api.services
    services.watcher.poll()
    return [services.cache.load(services.index.resolve(n)) for n in (demo.ORDINAL, demo.SELECTION)]


@pytest.fixture
def calls(models, monkeypatch):
    heights, predict = [], FittedModel.predict

    def counted(model, X, *asked):
        heights.append(len(X))
        return predict(model, X, *asked)

    monkeypatch.setattr(FittedModel, "predict", counted)
    return heights


def request(model, rows, outputs=None):
    return model, Decoded(*model.encoder.from_rows(rows), outputs or model.outputs, None)


def together(requests, cancelled=()):
    async def send():
        bundles = Bundles()
        futures = [bundles.predict(*one, MOST_ROWS) for one in requests]
        for i in cancelled:
            futures[i].cancel()
        return await asyncio.gather(*futures, return_exceptions=True)

    return asyncio.run(send())


def test_each_request_gets_the_answer_that_it_would_get_alone(models, calls):
    rows, rng = demo.loans(60).to_dicts(), np.random.default_rng(0)
    requests = [
        request(models[rng.integers(2)], rows[i : i + 1 + i % 3], [None, ["labels"]][i % 2])
        for i in range(40)
    ]
    answers = together(requests)
    assert len(calls) < len(requests) / 2
    assert max(calls) == MOST_ROWS
    for (model, decoded), answer in zip(requests, answers, strict=True):
        alone = model.predict(decoded.rows.matrix(), decoded.outputs)
        assert answer.keys() == alone.keys()
        assert all(np.array_equal(answer[name], alone[name]) for name in alone)


def test_a_cancelled_request_holds_up_no_other(models):
    requests = [request(models[0], [row], ["labels"]) for row in demo.ROWS]
    gone, answer = together(requests, cancelled=[0])
    assert isinstance(gone, asyncio.CancelledError)
    assert models[0].target.classes[answer["labels"].item()] == "high"


def test_an_error_reaches_only_the_request_whose_row_caused_it(models, monkeypatch):
    requests = [request(models[0], [row], ["labels"]) for row in demo.ROWS]
    secret, predict = requests[0][1].rows.matrix(), FittedModel.predict

    def fussy(model, X, *asked):
        if (secret == X).all(axis=1).any():
            raise ValueError(f"{secret} is too large")
        return predict(model, X, *asked)

    monkeypatch.setattr(FittedModel, "predict", fussy)
    error, answer = together(requests)
    assert isinstance(error, ValueError)
    assert models[0].target.classes[answer["labels"].item()] == "high"
