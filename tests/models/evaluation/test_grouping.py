import numpy as np
import polars as pl
import pytest

from ordsel.evaluation.grouping import find_splitter
from ordsel.features import labelled, plan_fit
from ordsel.tables import ReadOptions, TableLimits, convert


@pytest.fixture
def found(tmp_path):
    def found(frame, **request):
        frame.write_csv(tmp_path / "in")
        info = convert(tmp_path / "in", tmp_path / "out", ReadOptions(), TableLimits())
        table = pl.scan_parquet(tmp_path / "out")
        plan = plan_fit(table, info, target="y", **request)
        return *find_splitter(plan, labelled(table, info, plan.target_column(), None), 0), plan

    return found


def people(count=120, columns=4, seed=0):
    random = np.random.default_rng(seed)
    frame = pl.DataFrame(random.normal(size=(count, columns)).round(3))
    return frame.with_columns(who=random.permutation(count), y=random.integers(3, size=count))


def repeated(frame, times, noise=0.0):
    rows = pl.concat([frame] * times).sample(fraction=1, shuffle=True, seed=0)
    random = np.random.default_rng(1)
    floats = rows.select(pl.selectors.float()).columns
    return rows.with_columns(pl.col(c) + random.normal(0, noise, len(rows)) for c in floats)


def assert_together(splitter, who):
    for train, test in splitter.folds(5):
        assert set(who.gather(train)).isdisjoint(who.gather(test))


@pytest.mark.parametrize(
    "form",
    [
        lambda: repeated(people(), 3),
        lambda: repeated(people(), 3).with_row_index("id"),
        lambda: repeated(people(), 4, noise=0.003),
        lambda: repeated(people(), 3).with_columns(saved=np.random.default_rng(2).random(360)),
        lambda: repeated(people(columns=8).with_columns(pl.selectors.float().round()), 2),
        lambda: pl.concat([people(), *[people().filter(y=2).head(6)] * 9]),
    ],
    ids=["exact", "own ids", "jittered", "one cell differs", "short scales", "oversampled"],
)
def test_copies_stay_together(found, form):
    rows = form()
    assert_together(found(rows.drop("who"))[0], rows["who"])


@pytest.mark.parametrize(
    ("name", "spelled", "count"),
    [
        ("holder", lambda who: pl.format("x{}z", who), 120),
        ("holder", lambda who: who, 120),
        ("holder", lambda who: who * 7919 % 100_003, 120),
        ("Patient ID", lambda who: who * 37, 12),
        ("animal", lambda who: pl.format("x{}z", who), 20),
        ("rig", lambda who: pl.format("S{}", who), 12),
        ("rig", lambda who: who * 37, 12),
        ("email", lambda who: who.cast(pl.String).str.pad_start(64, "f"), 120),
        ("holder", lambda who: who + 1000 * pl.col("y"), 120),
    ],
)
@pytest.mark.parametrize("ignored", [False, True])
def test_a_column_of_subjects_is_noticed_and_still_learnt_from(
    found, name, spelled, count, ignored
):
    rows = repeated(people(count), 600 // count, noise=0.5)
    table = rows.with_columns(spelled(pl.col("who")).alias(name)).drop("who")
    splitter, validation, plan = found(table, ignore=[name] * ignored)
    assert (validation.group, validation.group_noticed) == (name, True)
    assert (name in plan.features) != ignored
    assert_together(splitter, rows["who"])
    assert splitter.for_known_subjects.independent


@pytest.mark.parametrize("seed", range(5))
def test_rows_that_only_coincide_or_share_a_category_are_split_freely(found, seed):
    random = np.random.default_rng(seed)
    answers = pl.DataFrame(random.integers(1, 5, (900, 4)))
    noisy = answers.with_columns(
        y=(pl.sum_horizontal(pl.all()) + random.integers(5, size=900)) // 5
    )
    exact = answers.with_columns(y=pl.sum_horizontal(pl.all()) // 5)
    vignettes = repeated(people(40).drop("who").with_columns(pl.selectors.float().round()), 20)
    wide = people(900, seed=seed).with_columns(
        age=(age := random.integers(18, 90, 900)),
        state=pl.Series([f"state {chr(65 + i)}" for i in random.integers(25, size=900)]),
        who=pl.col("who") % 200,
        y=(age + random.integers(20, size=900)) // 30,
    )
    two = pl.DataFrame(random.integers(60, size=(500, 2)))
    two = two.with_columns(y=pl.sum_horizontal(pl.all()) // 40)
    for table in (noisy, exact, vignettes.with_columns(y=random.integers(3, size=800)), wide, two):
        assert found(table)[0].independent


@pytest.mark.parametrize(
    ("name", "spelled"),
    [
        ("plan", pl.format("plan {}", "level")),
        ("region_id", pl.col("level")),
        ("orders_per_customer", pl.col("level")),
    ],
)
def test_a_category_is_no_subject_for_being_spelled_like_one(found, name, spelled):
    rows = people(900).with_columns(level=pl.col("who") % 12).drop("who")
    table = rows.with_columns(spelled.alias(name), y=(pl.col("level") / 4 + pl.col("y")) // 2)
    assert found(table.drop("level"))[0].independent


@pytest.mark.parametrize("questions", [6, 12])
def test_answers_that_coincide_because_they_are_related_are_no_copies(found, questions):
    random = np.random.default_rng(0)
    mood = random.normal(3, 1, (1500, 1))
    answers = pl.DataFrame(random.normal(mood, 0.4, (1500, questions)).round().clip(1, 5))
    table = answers.with_columns(y=pl.sum_horizontal(pl.all()) // questions)
    assert table.is_duplicated().mean() > 0.1
    assert found(table)[0].independent


def test_copies_of_some_answers_are_found_among_many_that_differ_in_one(found):
    random = np.random.default_rng(0)
    table = pl.DataFrame(random.integers(5, size=(1000, 6)))
    table = table.with_columns(y=random.integers(3, size=1000))
    assert found(pl.concat([table, table.head(400)]))[1].copied_rows >= 400


def test_a_column_that_restates_a_rare_class_is_named(found):
    table = people(10_000, 1).with_columns(y=(fraud := pl.col("who") < 30), refunded=fraud)
    assert any("'refunded' alone" in warning for warning in found(table.drop("who"))[2].warnings)


def test_the_request_overrules_what_would_be_noticed(found):
    rows = repeated(people(), 5, noise=0.5).with_row_index("day").with_columns(pl.col("day") // 9)
    assert found(rows, group=False)[0].independent
    splitter, validation, plan = found(rows, group="WHO")
    assert (validation.group, splitter.for_known_subjects, "who" in plan.features) == (
        "who",
        None,
        False,
    )
    splitter, validation, _ = found(rows, time="day")
    assert (validation.group, validation.time, splitter.groups) == (None, "day", None)


@pytest.mark.parametrize(
    ("column", "restates"),
    [
        (pl.format("grade {}", "y"), True),
        (pl.col("y") * 10 + pl.col("column_0").abs().clip(0, 5), True),
        (pl.format("{}-{}", "y", pl.col("who") % 4), True),
        (pl.when(pl.col("who") > 1).then("y").otherwise(0), True),
        (pl.col("y") + pl.col("column_0") / 2, False),
        (pl.col("who") % 3, False),
    ],
)
def test_a_column_that_restates_the_target_is_named(found, column, restates):
    plan = found(people(300).with_columns(later=column).drop("who"))[2]
    assert ["'later'" in warning for warning in plan.warnings] == [True] * restates
