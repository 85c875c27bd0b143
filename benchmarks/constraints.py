"""What monotone constraints cost where they are true: held-out errors without and with them."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks import servers
from benchmarks.data import public_file

LOANS = Path(__file__).parents[1] / "docs" / "loans.csv"
# A search ends long before this budget, so the results do not depend on the machine's speed.
METHODS = {"proportional_odds": {}, "frank_hall_monotone": {}, "auto": {"time_budget": 600}}
SEEDS = 3


def tables() -> dict[str, tuple[Path, dict, dict[str, int]]]:
    """Each with its fields of a fit, and its constraints."""
    risk = {"target": "risk", "class_order": ["low", "medium", "high"]}
    found = {"loans": (LOANS, risk, {"income": -1, "debt": 1, "years_employed": -1})}
    for name in "ESL", "LEV", "SWD":
        path, entry = public_file(name)
        fields = {key: entry[key] for key in ("target", "class_order")}
        found[name] = path, fields, dict.fromkeys(pl.read_csv(path).drop("out").columns, 1)
    return found


def errors(client, dataset: str, method: str, **fields) -> np.ndarray:
    """Seeds x (MAE of the median, ranked probability score), from each fit's five folds."""
    found = []
    for seed in range(SEEDS):
        validated = {"decision": "median", "coverage": 0.9, "group": False, "seed": seed}
        servers.fit(client, "m", dataset, method, **METHODS[method], **fields, **validated)
        metrics = client.get("/v1/models/m").json()["held_out"]["metrics"]
        found.append([metrics["mae"], metrics["ranked_probability_score"]])
    return np.array(found)


def main() -> None:
    with TemporaryDirectory() as scratch, servers.ordsel(Path(scratch)) as client:
        for name, (path, fields, monotone) in tables().items():
            client.put(f"/v1/datasets/{name}", content=path.read_bytes()).raise_for_status()
            for method in METHODS:
                free = errors(client, name, method, **fields)
                kept = errors(client, name, method, **fields, monotone=monotone)
                changes = (kept - free) / free.mean(axis=0)
                error = changes.std(axis=0, ddof=1) / np.sqrt(len(changes))
                shown = (
                    f"{metric} {free[:, j].mean():.4f} to {kept[:, j].mean():.4f}, "
                    f"{changes[:, j].mean():+.1%} ± {error[j]:.1%}"
                    for j, metric in enumerate(["MAE", "RPS"])
                )
                print(f"{name:<6} {method:<20}", *shown, sep="  ", flush=True)
