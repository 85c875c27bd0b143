"""Choose a blend or a rival, and a decision rule, from held-out answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ordsel.auto.mixes import Mix, Mixer
from ordsel.core.arrays import Indices, Matrix, Vector
from ordsel.core.decision import Costs, Decision
from ordsel.core.metrics import Metric, steps
from ordsel.core.splits import Split
from ordsel.evaluation.held_out import HeldOut
from ordsel.evaluation.leaderboard import FEWEST_RESAMPLES, Leaderboard

# Among dozens of rivals one leads by luck, so a lead must be this many standard errors.
MARGIN = 2.5


@dataclass(frozen=True)
class Option:
    """One set-up's answers for all the tested rows."""

    answers: HeldOut
    decision: Decision
    rival: int | None = None  # None for the blend


@dataclass(frozen=True)
class Chooser:
    """`members` are blended. `rivals` may displace the blend, as may a later one of `decisions`."""

    rows: HeldOut
    ordered: bool
    metric: Metric
    decisions: Sequence[Decision]
    members: Sequence[Matrix]
    costs: Vector  # of each member, for a row
    mixer: Mixer
    rivals: Sequence[Matrix]

    def rank(self, entries: Sequence[HeldOut]) -> Leaderboard:
        return Leaderboard(entries, self.metric, most_resamples=FEWEST_RESAMPLES)

    def decided(self, probabilities: Matrix, rival: int | None = None) -> list[Option]:
        return [Option(self.rows.answered(probabilities, d), d, rival) for d in self.decisions]

    @cached_property
    def fixed(self) -> list[list[Option]]:
        """Each rival under each decision."""
        return [self.decided(rival, i) for i, rival in enumerate(self.rivals)]

    def choose(self, positions: Indices) -> tuple[Mix, Option]:
        """The members' mix and the winner, judged on these of the rows alone."""
        rows, members = self.rows.subset(positions), [one[positions] for one in self.members]
        mix = self.mixer(members, rows, self.ordered, self.costs)
        options = self.decided(mix.answer(self.members, self.ordered))
        options += (option for rival in self.fixed for option in rival)
        board = self.rank([option.answers.subset(positions) for option in options])
        best = board.ranking[0]
        clear = best and board.losses[0] - board.losses[best] > MARGIN * board.standard_error(
            0, best
        )
        return mix, options[best if clear else 0]

    def cross_validate(self, runs: list[Split]) -> tuple[HeldOut, Matrix]:
        """What the choosing itself answers, and the blend, for each run's tested rows."""
        chosen, blend = np.zeros_like(self.members[0]), np.mean(self.members, axis=0)
        labels = np.zeros_like(self.rows.y)
        for train, test in runs:
            # A table with times may leave a single row to test.
            mix, winner = self.choose(train if len(train) else test)
            chosen[test], labels[test] = (
                winner.answers.probabilities[test],
                winner.answers.labels[test],
            )
            blend[test] = mix.answer(self.members, self.ordered)[test]
        return replace(self.rows, probabilities=chosen, labels=labels), blend


def decisions(metric: Metric, shares: Vector, ordered: bool) -> list[Decision]:
    """First comes the rule that would be best if the probabilities were true.

    `shares` are the classes' shares of the training rows.
    """
    distance = steps(len(shares))
    wrong, squared = np.sign(distance), distance**2

    def costs(matrix: Matrix, balance: float = 0) -> Costs:
        """At a `balance` of 1 every class counts the same, however rare."""
        rarity = np.where(shares > 0, (shares.max() / shares.clip(1e-9)) ** balance, 1)
        return Costs(costs=(matrix * rarity[:, None]).round(3).tolist())

    match metric:
        case "accuracy":
            return ["mode", "median"] if ordered else ["mode"]
        case "mae":
            return ["median", "mode"]
        case "balanced_accuracy":
            return [costs(wrong, 1), costs(wrong, 0.5), "mode"]
        case "macro_f1":
            return [costs(wrong, 0.5), costs(wrong, 1), "mode"]
        case "macro_mae" | "worst_class_mae":
            return [costs(distance, 1), costs(distance, 0.5), "median"]
        case "off_by_one_accuracy":
            # The small cost of a near miss settles ties in favour of the right class.
            return [costs((distance > 1) + 0.01 * wrong), "median"]
        case "quadratic_kappa":
            return [costs(squared, 0.5), costs(squared, 1), costs(squared), "median"]
    return ["mode"]
