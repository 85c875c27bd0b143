import pytest

from benchmarks.production.soak import soak

KILLS = [
    ("server", "upload"),
    ("server", "fit"),
    ("worker", "fit"),
    ("server", "promotion"),
    ("server", "delete version"),
]


@pytest.mark.tools
def test_kills_in_the_middle_of_changes_lose_nothing_and_leave_nothing(tmp_path):
    counts = soak(tmp_path, KILLS, seed=0)
    assert counts["versions checked"] >= len(KILLS)
    assert counts["fits cut short and finished"]
