"""What runs in the worker process round every job."""

from collections.abc import Callable
from typing import Any

import joblib

from app.jobs.kinds import Work


def perform(run: Callable[[Work], Any], work: Work) -> Any:
    with joblib.parallel_config(n_jobs=joblib.cpu_count()):
        return run(work)
