from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from ordsel.features.example import example_row
from ordsel.features.grid import grid_of, spelled

ROWS = 201


def mixed(seed):
    random = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "amount": random.lognormal(random.uniform(-20, 20), 1, ROWS),
            "latitude": random.normal(52.52, 0.001, ROWS),
            "share": [f"{value}%" for value in random.integers(90, 100, ROWS)],
            "day": [date(1969, 3, 9) + timedelta(int(days)) for days in random.permutation(ROWS)],
            "size": random.choice([*"smlx"], ROWS, p=[0.2, 0.3, 0.49, 0.01]),
            "paid": random.random(ROWS) < 0.8,
            "y": random.integers(3, size=ROWS),
        }
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_example_is_a_usual_row_without_anybodys_values(upload, fit, seed):
    table = mixed(seed)
    *_, encoder = fit(upload(table.write_csv()), features=table.columns[:-1], scale=seed > 0)
    row = example_row(encoder, ROWS)
    assert encoder.from_rows([row]).warnings == []
    # The median of an odd number of rows is one row's value.
    assert not any(row[name] in table[name].to_list() for name in ("amount", "latitude"))
    assert table["amount"].median() / 1.5 < row["amount"] < table["amount"].median() * 1.5
    assert (row["day"], row["size"], row["paid"]) == ("1969-06-01", "l", "true")


def test_the_example_names_nobody(upload, fit):
    people = "name,y\nAda,0\nBo,1\nBo,1\nCy,0\nDi,1\n"
    *_, encoder = fit(upload(people), features=["name"])
    assert example_row(encoder, 5) == {"name": None}


def test_grids_are_round_quantiles_or_common_levels_in_order(upload, fit):
    table, sizes = mixed(0), {"size": [*"smlx"]}
    _, data, encoder = fit(upload(table.write_csv()), features=table.columns[:-1], ordered=sizes)
    found = {one.name: grid_of(one, data.frame[one.name]) for one in encoder.columns}
    for name in ("amount", "latitude", "day"):
        below = [(table[name] <= value).mean() for value in found[name]]
        assert below == pytest.approx([0.05, 0.2, 0.35, 0.5, 0.65, 0.8, 0.95], abs=0.05)
    assert all(len(spelled(value)) <= len("52.52001") for value in found["latitude"])
    assert found["size"].to_list() == [*"sml"]
    assert [*map(spelled, found["paid"])] == ["true", "false"]


def test_grids_give_away_no_rows_moment(upload, fit):
    moments = [datetime(2024, 1, 1) + timedelta(hours=7.31 * i) for i in range(ROWS)]
    table = pl.DataFrame({"at": moments, "y": np.arange(ROWS) % 2})
    _, data, encoder = fit(upload(table.write_csv()), features=["at"])
    days = [*map(spelled, grid_of(encoder.columns[0], data.frame["at"]))]
    assert days[::3] == ["2024-01-04", "2024-01-31", "2024-02-27"]
