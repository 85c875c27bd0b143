"""The table, as callers see it. A figure that does not exist is null, and a `note` says why."""

from typing import Literal

from pydantic import Field

from ordsel.core.schemas import Label, Schema

Interval = tuple[float, float]


class Term(Schema):
    name: str = Field(description="The column, or `column=level`.")
    feature: str
    level: str | None = None
    reference: str | None = Field(None, description="The level that this one is compared with.")
    unit: str | None = Field(None, description="The coefficient is for a rise by one of these.")
    coefficient: float | None = Field(None, description="Above 0 points to higher classes.")
    standard_error: float | None = None
    interval: Interval | None = Field(None, description="At 95%.")
    p_value: float | None = None
    odds_ratio: float | None = Field(None, description="Of a higher class. For the logit link.")
    odds_ratio_interval: Interval | None = None
    note: str | None = None


class ClassThreshold(Schema):
    between: tuple[Label, Label]
    threshold: float
    standard_error: float | None
    interval: Interval | None


class ChiSquare(Schema):
    statistic: float | None = None
    degrees_of_freedom: int = 0
    p_value: float | None = None


class FeatureChiSquare(ChiSquare):
    feature: str


class Brant(ChiSquare):
    """A small p-value says that an effect differs from one threshold to the next."""

    features: list[FeatureChiSquare]


class CoefficientTable(Schema):
    """P(class <= i) = F(threshold i - the sum of each coefficient times its term)."""

    link: Literal["logit", "probit"]
    alpha: float
    errors: Literal["model", "robust", "clustered"] | None = Field(
        description="The kind of standard errors, if there are any."
    )
    terms: list[Term]
    thresholds: list[ClassThreshold] = Field(
        description="For a row whose numbers are 0 and whose categories are at their references."
    )
    brant: Brant | None = Field(description="Brant's test of proportional odds.")
    notes: list[str]
