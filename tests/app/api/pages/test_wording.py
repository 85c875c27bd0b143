import numpy as np
import pytest

from ordsel.auto.summary import BLEND, Entry, Summary
from ordsel.core.splits import Splitter
from ordsel.evaluation.held_out import HeldOut
from ordsel.evaluation.leaderboard import Estimate, Leaderboard
from ordsel_server.api.pages import wording
from ordsel_server.evaluation.schemas import Evaluation
from ordsel_server.registry.schemas import Description


def answers(wrong):
    y, rows = np.arange(100) % 2, np.arange(100)
    return HeldOut.of(Splitter(y), rows, np.eye(2)[y ^ (rows < wrong)], "mode", False)


def test_one_more_mistake_in_the_fits_own_folds_is_no_lag():
    rest = {"name": "twin", "method": None, "fold_scores": [], "fit_seconds": 0}
    board = Leaderboard([answers(20)] * 2, "accuracy")
    evaluation = Evaluation.model_construct(
        metric="accuracy",
        higher_is_better=True,
        leaderboard=board.placings(lambda i: rest | {"baseline": i == 0}),
    )
    about = Description.model_construct(held_out=Estimate.on(answers(21), "accuracy"))
    shown = wording.with_own_figures(evaluation, about)
    assert wording.own_entry(shown).score == 0.79
    assert wording.verdict(shown)[0] == "even"


@pytest.mark.parametrize(
    ("wrong", "tone", "words"),
    [
        ((40, 10), "good", "The winner is ola. It beats the baseline random forest by 0.300"),
        ((11, 10), "even", "The winner is ola, but its lead of 0.010 over the baseline random"),
        ((10, 10), "bad", "The winner is the baseline random forest, level with ola."),
    ],
)
def test_the_winner_is_named_with_how_clear_its_lead_is(wrong, tone, words):
    rest = {"method": None, "fold_scores": [], "fit_seconds": 0}
    placings = Leaderboard([*map(answers, wrong)], "accuracy").placings(
        lambda i: rest | {"name": ["random_forest", "ola"][i], "baseline": i == 0}
    )
    found = wording.winner(Evaluation.model_construct(leaderboard=placings))
    assert found[0] == tone
    assert found[1].startswith(words)


@pytest.mark.parametrize(
    ("chosen", "words"),
    [
        ("svm", "It chose svm, and no candidate scored better."),
        (BLEND, "though svm is ahead by 0.010. Among 3 candidates one is likely to lead by luck"),
        ("ola", "though svm is ahead by 0.020. When the choice was made, ola was the best"),
    ],
)
def test_a_choice_that_is_not_at_the_top_is_explained(chosen, words):
    scores = {"svm": 0.9, BLEND: 0.89, "ola": 0.88}
    board = [Entry.model_construct(name=n, score=s, chosen=n == chosen) for n, s in scores.items()]
    assert words in wording.choice(Summary.model_construct(leaderboard=board))
