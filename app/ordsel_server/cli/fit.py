from typing import Annotated, Any

import typer

from ordsel_server.cli import remote, terminal
from ordsel_server.cli.files import name_of
from ordsel_server.cli.remote import (
    DEFAULT_URL,
    Fields,
    NewName,
    Promote,
    Reading,
    Url,
    split_names,
)
from ordsel_server.cli.terminal import AsJson
from ordsel_server.cli.upload import Data, Stored, dataset_for

Target = Annotated[str, typer.Option(help="The column that holds the classes.")]
ClassOrder = Annotated[list[str] | None, typer.Option(help="From low to high: low,medium,high.")]
Features = Annotated[list[str] | None, typer.Option(help="The only columns to learn from.")]
Ignore = Annotated[list[str] | None, typer.Option(help="Columns to leave out.")]
Categorical = Annotated[list[str] | None, typer.Option(help="Columns of numbered categories.")]
Text = Annotated[list[str] | None, typer.Option(help="Columns of free text, if not recognised.")]
Ordered = Annotated[
    list[str] | None, typer.Option(help="A feature's levels from low to high: size=S,M,L.")
]
Monotone = Annotated[
    list[str] | None,
    typer.Option(help="Features that move rows only up (1) or down (-1): debt=1,income=-1."),
]
Weight = Annotated[str | None, typer.Option(help="A column of sample weights.")]
Group = Annotated[str | None, typer.Option(help="A column whose rows are held out together.")]
Independent = Annotated[bool, typer.Option("--no-group", help="Look for no copies or subjects.")]
Time = Annotated[str | None, typer.Option(help="A column of dates: test on the latest rows.")]
Seed = Annotated[int | None, typer.Option(help="By default 0.")]


def fit(
    context: typer.Context,
    target: Target,
    file: Data = None,
    name: NewName = None,
    method: Annotated[str, typer.Option(help="A method's name, or its JSON object.")] = "auto",
    ordinal: Annotated[
        bool | None, typer.Option("--ordinal/--no-ordinal", help="For auto: are classes ordered?")
    ] = None,
    time_budget: Annotated[float | None, typer.Option(help="For auto: seconds to search.")] = None,
    prefer: Annotated[str | None, typer.Option(help="For auto: accuracy or speed.")] = None,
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
    promote: Promote = None,
    fields: Fields = None,
    read: Reading = None,
    url: Url = DEFAULT_URL,
    as_json: AsJson = False,
) -> None:
    """Upload a table and fit a new version of a model on it."""
    request = learning_request(
        context,
        method=remote.text_or_json(method),
        promote=promote,
        ordinal=ordinal,
        time_budget=time_budget,
        prefer=prefer,
    )
    with remote.connect(url) as client:
        request["dataset"] = dataset_for(client, file, dataset, read)
        name = name or (name_of(file) if file else request["dataset"])
        job = client.call("POST", f"/v1/models/{name}/fit", request, wait=1)
        job = client.finish(job, f"Fitting {name}")
        show_new_version(job, as_json)
        if not as_json:
            version = client.call("GET", f"/v1/models/{name}/versions/{job['version']}")
            terminal.print_table(None, summary(version))


def learning_request(context: typer.Context, **own: Any) -> dict[str, Any]:
    """A request from the options that `fit` and `evaluate` share, and a command's own."""
    options = context.params
    lists = ("class_order", "features", "ignore", "categorical", "text")
    shared: dict[str, Any] = {name: split_names(options[name]) for name in lists}
    shared |= {name: options[name] for name in ("target", "weight", "group", "time", "seed")}
    shared["ordered"] = dict(map(_order, options["ordered"] or ())) or None
    shared["monotone"] = dict(map(_direction, split_names(options["monotone"]) or ())) or None
    if options["independent"]:
        if options["group"]:
            raise typer.BadParameter("give either --group or --no-group.")
        shared["group"] = False
    return remote.request(options["fields"], **shared, **own)


def _order(option: str) -> tuple[str, list[Any]]:
    name, _, levels = option.partition("=")
    if not levels:
        raise typer.BadParameter(f"--ordered takes a column and its levels, not {option!r}.")
    return name, split_names([levels]) or []


def _direction(option: object) -> tuple[str, int]:
    name, _, direction = map(str.strip, str(option).rpartition("="))
    if not name or direction not in ("1", "+1", "-1"):
        raise typer.BadParameter(f"--monotone takes COLUMN=1 or COLUMN=-1, not {option!r}.")
    return name, int(direction)


def show_new_version(job: Any, as_json: bool) -> None:
    terminal.warn(job["warnings"])
    if as_json:
        return terminal.print_json(job)
    state = "live" if job["result"]["live"] else "stored, but not live"
    return terminal.say(f"Version {job['version']} of {job['model']} is {state}.")


def summary(version: Any) -> list[tuple[str, object]]:
    monotone = [f"{name}={direction}" for name, direction in version["monotone"].items()]
    return [
        ("method", version["method"]),
        ("dataset", f"{version['dataset']['name']} ({version['dataset']['rows']:,} rows)"),
        *((name, version[name]) for name in ("classes", "features", "outputs")),
        *[("monotone", monotone)] * bool(monotone),
        *_scores(version.get("held_out") or {}),
    ]


def _scores(held_out: Any) -> list[tuple[str, object]]:
    if not held_out.get("metric"):
        return []
    form, known = "{score:.4f} ± {standard_error:.4f}", held_out["known_subjects"]
    own = f"{form.format(**held_out)}{' for new subjects' if known else ''}"
    if known:
        own += f", {form.format(**known)} for known ones"
    return [
        (
            f"held-out {held_out['metric']}",
            f"{own}; the majority class gets {held_out['majority_score']:.4f}",
        )
    ]
