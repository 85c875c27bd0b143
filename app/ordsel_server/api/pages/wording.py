"""Numbers, names and findings as a reader wants them."""

import json
import math
from datetime import UTC, datetime
from typing import NamedTuple

from ordsel.auto.choice import MARGIN
from ordsel.auto.summary import BLEND, Summary
from ordsel.core.schemas import Label
from ordsel.evaluation.leaderboard import Gap, Placing
from ordsel_server.evaluation.schemas import Evaluation
from ordsel_server.registry.schemas import Description


class Title(NamedTuple):
    name: str
    meaning: str


METRICS = {
    "accuracy": Title("Accuracy", "share of rows given the true class"),
    "balanced_accuracy": Title("Balanced accuracy", "accuracy, with each class counting equally"),
    "macro_f1": Title("Macro F1", "precision and recall, averaged over classes"),
    "log_loss": Title("Log loss", "surprise at the true class"),
    "calibration_error": Title("Calibration error", "mean gap between confidence and accuracy"),
    "roc_auc": Title("ROC AUC", "how well the probabilities rank the rows"),
    "cost": Title("Cost", "mean cost of an answer, by the given costs"),
    "mae": Title("MAE", "mean number of classes that an answer is off by"),
    "macro_mae": Title("Class-averaged MAE", "MAE, with each class counting equally"),
    "worst_class_mae": Title("Worst-class MAE", "MAE of the hardest class"),
    "off_by_one_accuracy": Title("Off-by-one accuracy", "share of rows at most one class off"),
    "quadratic_kappa": Title("Quadratic kappa", "agreement beyond chance"),
    "ranked_probability_score": Title(
        "Ranked probability score", "error of the whole distribution"
    ),
}


def number(value: float) -> str:
    return f"{value:z.3f}"


def count(value: float) -> str:
    """Rows, or their summed weight."""
    return f"{value:,.0f}" if value == int(value) or value >= 100 else f"{value:.3g}"


def label(value: Label) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def moment(value: datetime | float) -> str:
    time = value if isinstance(value, datetime) else datetime.fromtimestamp(value, UTC)
    return f"{time:%Y-%m-%d %H:%M} UTC"


def decision(rule: object) -> str:
    return rule if isinstance(rule, str) else "costs"


def baseline(entry: Placing) -> str:
    return entry.name.replace("_", " ")


def own_entry(evaluation: Evaluation) -> Placing:
    return next(entry for entry in evaluation.leaderboard if not entry.baseline)


def _rival(evaluation: Evaluation) -> Placing:
    return next(entry for entry in evaluation.leaderboard if entry.baseline)


def with_own_figures(evaluation: Evaluation, about: Description) -> Evaluation:
    """The comparison around the figures that the fit has reported, so that a model has only one.

    A search's are also the only ones that its choice has not seen. The uncertainty stays that of
    the report's own cross-validation, which is paired with the baselines.
    """
    held_out = about.held_out
    # Format 1 split copies and subjects freely, so its figures for them are inflated.
    inflated = not about.validation and (evaluation.group or evaluation.copied_rows)
    if held_out is None or inflated or evaluation.metric not in held_out.metrics:
        return evaluation
    own, rival, score = (
        own_entry(evaluation),
        _rival(evaluation),
        held_out.metrics[evaluation.metric],
    )
    pair = (own if evaluation.leaderboard[0].baseline else rival).behind_best
    margin, difference = pair.interval[1] - pair.difference, abs(score - rival.score)
    # The two cross-validations differ by chance, which the pairing does not know of.
    margin += abs(score - own.score)
    gap = Gap(difference=difference, interval=(difference - margin, difference + margin))
    figures = {name: value for name, value in held_out if value and name in Placing.model_fields}
    figures |= {
        "score": score,
        "metrics": own.metrics | held_out.metrics,
        "interval": tuple(end + score - own.score for end in own.interval),
        "behind_best": gap,
    }
    error = figures.get("standard_error", own.standard_error)
    figures["standard_errors"] = own.standard_errors | {evaluation.metric: error}
    others = [entry for entry in evaluation.leaderboard if entry not in (own, rival)]
    board = [rival.model_copy(update={"behind_best": gap}), *others, own.model_copy(update=figures)]
    board.sort(key=lambda entry: entry.score, reverse=evaluation.higher_is_better)
    return evaluation.model_copy(update={"leaderboard": board})


def verdict(evaluation: Evaluation) -> tuple[str, str]:
    """A tone (good, even or bad), and how the model stands against the best baseline."""
    rival, leads = _rival(evaluation), not evaluation.leaderboard[0].baseline
    gap = (rival if leads else own_entry(evaluation)).behind_best
    best, by = f"the best baseline, {baseline(rival)}", number(gap.difference)
    if gap.interval[0] <= 0:
        side = "lead" if leads else "lag"
        chance = f": its {side} of {by} may be chance" if float(by) else ""
        return "even", f"This model is level with {best}{chance}."
    if leads:
        return "good", f"This model beats {best}, by {by}: more than chance."
    return "bad", f"This model is behind {best}, by {by}: more than chance."


def winner(evaluation: Evaluation) -> tuple[str, str]:
    """A tone, and which entry won and how clearly."""
    first, second = evaluation.leaderboard[:2]
    name, rival = (
        f"the baseline {baseline(one)}" if one.baseline else one.name for one in (first, second)
    )
    clear, by = second.behind_best.interval[0] > 0, number(second.behind_best.difference)
    if clear:
        finding = f"The winner is {name}. It beats {rival} by {by}: more than chance."
    elif float(by):
        finding = f"The winner is {name}, but its lead of {by} over {rival} may be chance."
    else:
        finding = f"The winner is {name}, level with {rival}."
    return "bad" if first.baseline else "good" if clear else "even", finding


def choice(search: Summary) -> str:
    """Why a search chose what it did."""
    top, chosen = search.leaderboard[0], next(one for one in search.leaderboard if one.chosen)
    lead = number(abs(top.score - chosen.score))
    if not float(lead):
        return f"It chose {chosen.name}, and no candidate scored better."
    opening = f"It chose {chosen.name}, though {top.name} is ahead by {lead}."
    if search.prefer == "speed":
        return f"{opening} The request prefers speed, so it weighed each member's time too."
    if chosen.name == BLEND:
        return (
            f"{opening} Among {len(search.leaderboard)} candidates one is likely to lead by luck, "
            f"so a rival replaces the blend only if it leads by more than {MARGIN} standard "
            "errors, and the best rival did not."
        )
    return (
        f"{opening} When the choice was made, {chosen.name} was the best and clearly ahead of the "
        f"{BLEND}. Only its score was then measured again, without the luck of being chosen."
    )


def digits(value: float) -> str:
    return f"{value:.3g}" if abs(value) < 1000 else f"{value:.4g}"


def p_value(value: float) -> str:
    return f"{value:.3f}" if value >= 0.001 else "<0.001"


def ratio(value: float) -> str:
    """With enough digits to tell it from 1, which an odds ratio for one dollar is close to."""
    places = 2 - math.floor(math.log10(abs(value - 1) or 1))
    return f"{value:.{min(places, 8)}f}" if abs(value - 1) < 0.1 else digits(value)
