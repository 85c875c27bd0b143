from itertools import count

import polars as pl
import pytest

from ordsel.evaluation.grouping import find_splitter
from ordsel.features import Encoder, Target, labelled, plan_fit, read_rows
from ordsel.features.target_encoding import encode_training
from ordsel.tables import ReadOptions, TableLimits, convert


@pytest.fixture
def save(tmp_path):
    names = count()

    def save(content):
        path = tmp_path / str(next(names))
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def upload(save):
    def upload(content, **options):
        target = save("")
        info = convert(save(content), target, ReadOptions(**options), TableLimits())
        return pl.scan_parquet(target), info

    return upload


@pytest.fixture
def fit():
    """The plan, the labelled rows, and the encoder as it comes back from storage."""

    def fit(dataset, target="y", scale=True, **request):
        plan = plan_fit(*dataset, target=target, **request)
        data = labelled(*dataset, Target.load(plan.target_column().dump()), plan.weight)
        return plan, data, Encoder.load(Encoder.fit(data.frame, plan, scale).dump())

    return fit


@pytest.fixture
def encode_file(save):
    def encode_file(encoder, content, **options):
        frame, info = read_rows(save(content), encoder, ReadOptions(**options), TableLimits())
        return encoder.from_frame(frame, info)

    return encode_file


@pytest.fixture
def learn(upload, fit):
    """The encoder with its effects, as it comes back from storage, and the training rows."""

    def learn(table, **request):
        plan, data, encoder = fit(upload(table.write_csv()), **request)
        splitter, _ = find_splitter(plan, data, 0)
        encoder, training = encode_training(encoder, data.frame, splitter, plan.target_column())
        assert plan.width == encoder.width == len(encoder.encoded_features)
        return Encoder.load(encoder.dump()), training

    return learn
