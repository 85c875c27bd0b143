from typing import Annotated, Any

import typer

from ordsel_server.cli import remote, terminal
from ordsel_server.cli.fit import (
    Categorical,
    ClassOrder,
    Features,
    Group,
    Ignore,
    Independent,
    Monotone,
    Ordered,
    Seed,
    Target,
    Text,
    Time,
    Weight,
    learning_request,
)
from ordsel_server.cli.remote import DEFAULT_URL, Fields, Reading, Url, split_names
from ordsel_server.cli.terminal import AsJson
from ordsel_server.cli.upload import Data, Stored, dataset_for


def evaluate(
    context: typer.Context,
    target: Target,
    file: Data = None,
    methods: Annotated[
        list[str] | None,
        typer.Option(
            "--method", "--methods", help="Names, or a JSON object. Repeatable. By default auto."
        ),
    ] = None,
    folds: Annotated[int | None, typer.Option(help="By default 5.")] = None,
    metric: Annotated[str | None, typer.Option(help="What to rank by.")] = None,
    dataset: Stored = None,
    class_order: ClassOrder = None,
    features: Features = None,
    ignore: Ignore = None,
    categorical: Categorical = None,
    text: Text = None,
    ordered: Ordered = None,
    monotone: Monotone = None,
    weight: Weight = None,
    group: Group = None,
    independent: Independent = False,
    time: Time = None,
    seed: Seed = None,
    fields: Fields = None,
    read: Reading = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Cross-validate methods on a table, beside simple baselines, and rank them."""
    request = learning_request(
        context,
        methods=[method for given in methods or ["auto"] for method in _methods(given)],
        folds=folds,
        metric=metric,
    )
    with remote.connect(url) as client:
        request["dataset"] = dataset_for(client, file, dataset, read)
        job = client.finish(client.call("POST", "/v1/evaluations", request, wait=1), "Evaluating")
    terminal.warn(job["warnings"])
    if as_json:
        return terminal.print_json(job)
    result = job["result"]
    terminal.say(f"{result['folds']} folds of {result['rows']:,} rows, best first.")
    header: tuple[str, ...] = (
        "method",
        result["metric"],
        "95% interval",
        "behind the best",
        "seconds to fit",
    )
    header += ("known subjects",) * result["group_noticed"]
    return terminal.print_table(header, map(_row, result["leaderboard"]))


def _methods(text: str) -> list[Any]:
    parsed = remote.text_or_json(text)
    if isinstance(parsed, dict):
        return [parsed]
    return parsed if isinstance(parsed, list) else split_names([text]) or []


def _row(entry: Any) -> tuple[object, ...]:
    gap = entry["behind_best"]
    chance = " (may be chance)" if gap["difference"] and gap["interval"][0] <= 0 else ""
    return (
        entry["name"] + " (baseline)" * entry["baseline"],
        entry["score"],
        "{:.4f} to {:.4f}".format(*entry["interval"]),
        f"{gap['difference']:.4f}{chance}",
        f"{entry['fit_seconds']:.2f}",
        *([known["score"]] if (known := entry["known_subjects"]) else []),
    )
