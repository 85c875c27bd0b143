"""Answers on the same held-out rows, ranked, with the uncertainty that comes from those rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from pydantic import BaseModel, Field
from scipy.special import stdtrit

from ordsel.core.arrays import Indices, Vector
from ordsel.core.metrics import HIGHER_IS_BETTER, Metric, metrics_for
from ordsel.core.parallel import spread
from ordsel.evaluation.held_out import HeldOut
from ordsel.evaluation.quality import Quality

# A large table gets fewer resamples: its errors are too small to need a second digit.
RESAMPLED_ROWS = 4_000_000
FEWEST_RESAMPLES, MOST_RESAMPLES = 30, 200

Interval = tuple[float, float]


class Gap(BaseModel):
    difference: float = Field(description="How much worse than the first entry. Never negative.")
    interval: Interval = Field(description="95%, paired. If it spans 0, the gap may be chance.")


class KnownSubjects(BaseModel):
    """On new rows of subjects that the model has learnt from."""

    score: float
    standard_error: float
    metrics: dict[Metric, float]

    @classmethod
    def of(cls, answers: HeldOut, metric: Metric) -> KnownSubjects | None:
        if (known := answers.known) is None:
            return None
        error = Leaderboard([known], metric).standard_error(0)
        return cls(score=known.score(metric), standard_error=error, metrics=known.metrics())


_KNOWN = "If a group was noticed. The other figures are then for new subjects."


class Estimate(Quality):
    """A fit's own held-out figures. Versions of format 1 lack all but those of `Quality`."""

    metric: Metric | None = None
    score: float | None = None
    standard_error: float | None = None
    majority_score: float | None = Field(None, description="Of always giving the commonest class.")
    known_subjects: KnownSubjects | None = Field(None, description=_KNOWN)

    @classmethod
    def on(cls, answers: HeldOut, metric: Metric, **rest: object) -> Estimate:
        return cls.of(
            answers,
            metric=metric,
            score=answers.score(metric),
            majority_score=answers.majority().score(metric),
            known_subjects=KnownSubjects.of(answers, metric),
            standard_error=Leaderboard([answers], metric).standard_error(0),
            **rest,
        )


class Standing(BaseModel):
    name: str
    baseline: bool
    method: dict[str, object] | None = Field(description="As a fit takes it, if a fit does.")
    score: float = Field(description="The ranking metric, over all held-out rows.")
    standard_error: float
    interval: Interval = Field(description="95%.")
    behind_best: Gap
    standard_errors: dict[str, float] = Field(description="Of each metric.")
    known_subjects: KnownSubjects | None = Field(None, description=_KNOWN)
    fold_scores: list[float]
    fit_seconds: float = Field(description="The mean over the folds.")


class Placing(Quality, Standing):
    """An entry of a leaderboard: its name and score, and then the rest of its figures."""


@dataclass(frozen=True)
class Leaderboard:
    """Every entry gets the same bootstrap samples, of whole groups, so comparisons are paired."""

    entries: Sequence[HeldOut]
    metric: Metric
    seed: int = 0
    most_resamples: int = MOST_RESAMPLES

    @cached_property
    def losses(self) -> list[float]:
        return [entry.loss(self.metric) for entry in self.entries]

    @property
    def ranking(self) -> list[int]:
        """Best first. Ties keep the entries' order."""
        return sorted(range(len(self.entries)), key=self.losses.__getitem__)

    def standard_error(self, entry: int, other: int | None = None) -> float:
        """Of an entry's score, or of its difference from another's."""
        scores = self._resampled(self.entries[entry], self.metric)
        others = 0 if other is None else self._resampled(self.entries[other], self.metric)
        return self._error(scores - others)

    def placings(self, fields: Callable[[int], dict[str, object]]) -> list[Placing]:
        """Best first. `fields` gives what only the caller knows of an entry."""
        metric, best = self.metric, self.ranking[0]
        draws = spread([partial(self._resampled_metrics, entry) for entry in self.entries])
        higher = metric in HIGHER_IS_BETTER
        bounds = {"quadratic_kappa": -1, "cost": -np.inf}.get(metric, 0), 1 if higher else np.inf

        def placing(i: int) -> Placing:
            score, own = self.entries[i].score(metric), draws[i][metric]
            gap = self.losses[i] - self.losses[best]
            return Placing.of(
                self.entries[i],
                score=score,
                standard_error=self._error(own),
                interval=np.clip(self._interval(score, own), *bounds).tolist(),
                behind_best=Gap(
                    difference=gap, interval=self._interval(gap, own - draws[best][metric])
                ),
                standard_errors={name: self._error(values) for name, values in draws[i].items()},
                known_subjects=KnownSubjects.of(self.entries[i], metric),
                **fields(i),
            )

        return [*map(placing, self.ranking)]

    @cached_property
    def _units(self) -> Indices:
        """For each row, what it is drawn with: its group, or itself."""
        first = self.entries[0]
        units = first.rows if first.groups is None else first.groups
        return np.unique(units, return_inverse=True)[1]

    @cached_property
    def _samples(self) -> list[Vector]:
        """The rows' weights in each bootstrap sample."""
        random = np.random.default_rng(self.seed)
        units, weight = self._units, self.entries[0].weight
        count = units.max() + 1
        samples = np.clip(RESAMPLED_ROWS // len(units), FEWEST_RESAMPLES, self.most_resamples)
        draws = (
            np.bincount(random.integers(count, size=count), minlength=count) for _ in range(samples)
        )
        return [times[units] * (1.0 if weight is None else weight) for times in draws]

    def _resampled(self, entry: HeldOut, metric: Metric) -> Vector:
        return np.array([*map(entry.scorer(metric), self._samples)])

    def _resampled_metrics(self, entry: HeldOut) -> dict[str, Vector]:
        metrics = metrics_for(entry.ordered, bool(entry.costs))
        return {metric: self._resampled(entry, metric) for metric in metrics}

    def _error(self, values: Vector) -> float:
        # A bootstrap of few units understates the variance by this factor.
        return float(values.std(ddof=1) * np.sqrt(1 + 1 / max(self._units.max(), 1)))

    def _interval(self, centre: float, values: Vector) -> Interval:
        margin = stdtrit(max(self._units.max(), 1), 0.975) * self._error(values)
        return centre - margin, centre + margin
