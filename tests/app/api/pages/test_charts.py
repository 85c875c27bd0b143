import numpy as np

from ordsel_server.api.pages.charts import (
    commonest_mistakes,
    heads_fit,
    highest_class,
    matrix_size,
    shades,
)


def test_a_cut_is_named_by_the_highest_class_below_it():
    lower = {"rating": 0.2, "left": {"class": "a"}, "right": {"class": "b"}}
    assert highest_class(lower["left"]) == "a"
    assert highest_class({"rating": 0.1, "left": lower, "right": {"class": "c"}}) == "c"


def test_a_matrix_needs_room_for_its_longest_count_and_name():
    sizes = [matrix_size(np.eye(n) * count) for n, count in [(9, 999), (9, 10_000), (40, 10)]]
    assert sizes == ["small", "large", None]
    assert heads_fit(["x" * 12, "y"], "small")
    assert not heads_fit(["満" * 12, "y"], "small")


def test_only_an_empty_cell_is_blank():
    assert shades([0, 1, 999]) == [0, 1, 8]
    assert shades([0, 0]) == [0, 0]


def test_mistakes_leave_out_right_answers_and_empty_cells():
    assert commonest_mistakes([[9, 1, 0], [0, 9, 0], [3, 0, 9]], 5) == [(2, 0), (0, 1)]
