from typing import Any

from ordsel_server.cli import terminal
from ordsel_server.cli.failures import Failure
from ordsel_server.cli.remote import DEFAULT_URL, Model, Url, Version, connect
from ordsel_server.cli.terminal import AsJson

_TERM_HEADS = {
    "name": "term",
    "reference": "against",
    "unit": "per",
    "coefficient": "coefficient",
    "standard_error": "std. error",
    "interval": "95% interval",
    "p_value": "p",
    "odds_ratio": "odds ratio",
    "odds_ratio_interval": "its interval",
    "note": "note",
}
_TEST_FIELDS = ("feature", "statistic", "degrees_of_freedom", "p_value")


def coefficients(
    name: Model, version: Version = None, url: Url = DEFAULT_URL, as_json: AsJson = False
) -> None:
    """Show a linear model's coefficients, odds ratios and Brant's test."""
    with connect(url) as client:
        about = client.call("GET", f"/v1/models/{name}" + f"/versions/{version}" * bool(version))
    if not (table := about.get("coefficient_table")):
        raise Failure(
            f"Version {about['version']} of {name} has no coefficient table. "
            "To get one, fit it again with --method proportional_odds."
        )
    if as_json:
        return terminal.print_json(table)
    terms = table["terms"]
    used = [field for field in _TERM_HEADS if any(term[field] is not None for term in terms)]
    terminal.print_table([_TERM_HEADS[field] for field in used], _rows(terms, *used))
    terminal.say("")
    cuts = [one | {"between": "{} | {}".format(*one["between"])} for one in table["thresholds"]]
    terminal.print_table(
        ("between", "threshold", "std. error", "95% interval"),
        _rows(cuts, "between", "threshold", "standard_error", "interval"),
    )
    if brant := table["brant"]:
        terminal.say("")
        tests = [brant | {"feature": "(all)"}, *brant["features"]]
        terminal.print_table(("Brant's test", "chi-square", "df", "p"), _rows(tests, *_TEST_FIELDS))
    for note in table["notes"]:
        terminal.say("")
        terminal.say(note)
    return None


def _rows(items: list[Any], *fields: str) -> list[list[object]]:
    return [[_figure(item[field], "odds" in field) for field in fields] for item in items]


def _figure(value: object, ratio: bool) -> object:
    if isinstance(value, list):
        return "{} to {}".format(*(_figure(end, ratio) for end in value))
    # An odds ratio for one dollar differs from 1 only in its later digits.
    return f"{value:.{7 if ratio else 4}g}" if isinstance(value, float) else value
