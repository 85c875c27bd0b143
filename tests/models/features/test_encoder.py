import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ordsel.core.errors import Invalid, TooLarge
from ordsel.features import Encoder, Plan, column_in, column_of, read_rows
from ordsel.tables import ReadOptions, TableLimits

TRAINING = """x,code,day,ok,y
1.5,1,20/01/1970,yes,a
2.5,more,22/01/1970,no,b
,,21/01/1970,yes,a
8.5,1,21/01/1970,yes,b
"""
ROW = {"x": 5, "code": "1", "day": "1970-02-01", "ok": True}


@pytest.fixture
def encoder(upload, fit):
    return fit(upload(TRAINING), scale=False)[2]


def test_a_worked_example(upload, fit):
    _, data, encoder = fit(upload(TRAINING), scale=False)
    expected = np.array(
        [
            [1.5, 19, 1, 0, 0, 1, 0],
            [2.5, 21, 0, 1, 0, 0, 1],
            [2.5, 20, 0, 0, 1, 1, 0],
            [8.5, 20, 1, 0, 0, 1, 0],
        ]
    )
    assert_array_equal(encoder.from_frame(data.frame).X, expected)
    assert encoder.types == ["number", "category", "date", "boolean"]
    assert encoder.spans == [slice(0, 1), slice(2, 5), slice(1, 2), slice(5, 7)]
    expected[:, :2] = (expected[:, :2] - expected[:, :2].mean(0)) / expected[:, :2].std(0)
    assert_allclose(fit(upload(TRAINING))[2].from_frame(data.frame).X, expected)


def test_every_form_of_a_row_gives_the_same_numbers(encoder, encode_file, upload):
    forms = [
        encoder.from_rows([ROW]),
        encoder.from_rows([{"OK": "Yes", "day ": "1/2/70", "more": [], "code": 1.0, "X": "$5.0"}]),
        encoder.from_rows([[5.0, 1, "1 Feb 1970", 1]]),
        encoder.from_rows([["true", 0, "01.02.1970", "01", "5"]], ["ok", "id", "day", "code", "x"]),
        encoder.from_matrix(np.array([[5, 1, 31, 1]], np.float32)),
        encode_file(encoder, "Ok;id;day;code;x\nTRUE;7;01/02/1970;1.0;5,0\n"),
        encode_file(encoder, "5,1,01/02/1970,yes\n"),
        encode_file(encoder, "x,code,day,ok\n5,1,02/01/1970,yes\n", date_format="mdy"),
        encode_file(encoder, "x;code;day;ok\n5,000;1;1970-02-01;yes\n", decimal=","),
        encoder.from_frame(upload("x,code,day,ok\n5,1,1970-02-01,1\n")[0].collect()),
    ]
    for encoded, warnings in forms:
        assert (encoded.matrix().tolist(), warnings) == ([[5, 31, 1, 0, 0, 1, 0]], [])
        assert encoded.matrix().flags.c_contiguous
        assert encoded.matrix().flags.writeable


def test_missing_values_are_imputed(encoder):
    expected = [[2.5, 20, 0, 0, 1, 1, 0]]
    for marker in None, "", "NA", "?":
        assert encoder.from_rows([[marker] * 4]).X.tolist() == expected
    assert encoder.from_matrix(np.full((1, 4), np.nan)).X.tolist() == expected


def test_the_markers_of_the_upload_stay_with_the_model(upload, fit):
    *_, encoder = fit(upload("x,y\n1,a\n-999,b\n3,b\n", missing=["-999", "gone"]), scale=False)
    assert encoder.from_rows([[-999], ["gone"]]).X.tolist() == [[2], [2]]


def test_an_unseen_category_is_answered_with_a_warning(encoder):
    encoded, [warning] = encoder.from_rows([ROW | {"code": "new"}])
    assert encoded.matrix()[0, 2:5].tolist() == [0, 0, 0]
    assert "'new'" in warning


def test_an_ambiguous_number_is_read_in_the_format_of_the_model(upload, fit, encode_file):
    *_, comma = fit(upload("x;y\n1,5;a\n2,5;b\n"), scale=False)
    assert comma.from_rows([["1,234"], [1.234], ["0.5"]]).X.tolist() == [[1.234], [1.234], [0.5]]
    *_, point = fit(upload("x,y\n1.5,a\n2.5,b\n"), scale=False)
    encoded, [warning] = encode_file(point, 'x,id\n"1,234",a\n')
    assert encoded.matrix().tolist() == [[1234]]
    assert "read as 1234" in warning
    assert encode_file(point, "x;id\n1,234;a\n1,5;b\n").X.tolist() == [[1.234], [1.5]]


@pytest.mark.parametrize(
    ("column", "value"),
    [
        *[("x", v) for v in (True, [1], {}, "abc", "NaN", "1e999", 10**400, 1e200, np.nan, np.inf)],
        ("code", ["a"]),
        ("code", np.nan),
        ("day", 5),
        ("day", "31/31/2020"),
    ],
    ids=lambda value: str(value)[:10],
)
@pytest.mark.parametrize("features", [None, "alone"])
def test_a_bad_value_is_named_by_row_and_column(upload, fit, column, value, features):
    *_, encoder = fit(upload(TRAINING), features=features and [column])
    with pytest.raises(Invalid, match=f"Row 1, column '{column}'") as refusal:
        encoder.from_rows([ROW, ROW | {column: value}])
    assert (refusal.value.errors[0].row, refusal.value.errors[0].column) == (1, column)


def test_a_value_that_overflows_after_scaling_is_refused(upload, fit):
    *_, encoder = fit(upload("x,y\n1e-100,a\n2e-100,b\n"))
    assert np.isfinite(encoder.from_rows([[1e40]]).X).all()
    for value in 1e60, 1e300:
        with pytest.raises(Invalid, match="too large"):
            encoder.from_rows([[value]])


@pytest.mark.parametrize(
    ("rows", "columns", "cause"),
    [
        ([ROW, [1, 2]], None, "Row 1 has 2 values for 4"),
        ([ROW, "text"], None, "Row 1 is 'text'"),
        (
            [ROW, {"x": 1, "code": "1", "dy": 2, "ok": True}],
            None,
            "Row 1: There is no column 'day'.*Did you mean 'dy'",
        ),
        ([[*ROW.values(), 1]], [*ROW, "x"], "'x' twice"),
    ],
)
def test_bad_rows(encoder, rows, columns, cause):
    with pytest.raises(Invalid, match=cause):
        encoder.from_rows(rows, columns)


def test_a_bad_cell_in_a_file_is_named_by_its_line(encoder, encode_file):
    with pytest.raises(Invalid, match=r"Row 1 \(line 4\), column 'x'"):
        encode_file(encoder, "x,code,day,ok\n1,1,,no\n\nabc,1,,no\n")


def test_a_first_row_of_words_is_predicted_like_any_other(upload, fit, encode_file):
    text = "size,doors,seats,y\nbig,5more,more,a\n" + "small,2,4,b\nbig,4,2,a\n"
    *_, encoder = fit(upload(text + "small,5more,more,b\nbig,2,2,a\nbig,4,4,a\n" * 9))
    assert len(encode_file(encoder, text + "big,2,2,a\n").X) == 4


def test_rows_of_a_file_are_limited_and_their_ids_echoed(encoder, save):
    source = save("id,x,code,day,ok\n007,1,1,,no\n008,1,1,,no\n")
    assert column_in(read_rows(source, encoder, ReadOptions(), TableLimits())[0], "ID") == [
        "007",
        "008",
    ]
    assert column_of([{"id": 7}, [1, "b"]], ["x", "id"], "id") == [7, "b"]
    with pytest.raises(TooLarge):
        read_rows(source, encoder, ReadOptions(), TableLimits(max_rows=1))


def test_a_plan_of_format_1_still_caps_many_categories(upload, fit):
    rows = "".join(f"c{i % 2000 if i % 2 else 0},{i % 3}\n" for i in range(8000))
    plan, data, _ = fit(upload("c,y\n" + rows))
    encoder = Encoder.fit(data.frame, Plan(**plan.model_dump(exclude={"traits"})), True)
    assert encoder.width == 64
    assert encoder.from_frame(data.frame).X[::2, 0].all()


def test_json_and_csv_agree_to_the_bit_in_any_batch(upload, fit, encode_file):
    rng = np.random.default_rng(0)
    rows = (rng.normal(size=(200, 5)) * 10.0 ** rng.integers(-20, 20, 5)).tolist()
    text = "a,b,c,d,e,y\n" + "".join(f"{str(row)[1:-1]},{i % 2}\n" for i, row in enumerate(rows))
    text = text.replace(" ", "")
    *_, encoder = fit(upload(text))
    X = encoder.from_rows(rows).X
    assert_array_equal(X, encode_file(encoder, text).X)
    assert_array_equal(X, np.vstack([encoder.from_rows([list(map(str, row))]).X for row in rows]))
    assert encoder.from_rows([]).X.shape == (0, 5)


@pytest.mark.parametrize(
    ("j", "damage"),
    [
        (0, {"spread": 0.0}),
        (0, {"centre": np.nan}),
        (0, {"style": "dmy"}),
        (0, {"name": "code"}),
        (1, {"fill": 9}),
        (1, {"levels": ["a", "a", None]}),
        (2, {"style": "xyz"}),
    ],
)
def test_a_damaged_encoder_does_not_load(encoder, j, damage):
    state = encoder.dump()
    state["columns"][j] |= damage
    with pytest.raises(ValueError, match="do not fit together"):
        Encoder.load(state)
