"""Set up the peers, run both sides in turn, check that they agree, and print the ratios."""

import argparse
from pkgutil import resolve_name

SUITES = {
    "selection": "selection:main",
    "grid": "selection:grid",
    "methods": "methods:main",
    "learners": "learners:main",
    "runtimes": "runtimes:main",
    "auto": "auto:main",
    "reasons": "reasons:main",
    "serving": "serving:main",
    "fitting": "fitting:main",
    "responsiveness": "responsiveness:main",
    "everyday": "everyday:main",
    "idle": "idle:main",
    "upload": "upload:main",
    "validation": "validation:main",
    "constraints": "constraints:main",
    "prevalence": "prevalence:main",
    "bulk": "bulk:main",
    "scaling": "scaling:main",
    "text": "text:main",
    "million": "text:million",
    "large": "production.large:main",
    "load": "production.load:main",
    "soak": "production.soak:main",
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; default: all")
    names = parser.parse_args().suites or SUITES
    if unknown := set(names) - set(SUITES):
        parser.error(f"no such suite: {', '.join(unknown)}")
    for name in names:
        print(f"\n## {name}", flush=True)
        resolve_name(f"benchmarks.{SUITES[name]}")()
