import itertools
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.app.harness import in_process


@pytest.fixture
def replicas(backend, tmp_path):
    """Starts `ordsel serve` processes that share nothing but the cluster, as if on many hosts."""
    numbers = itertools.count()
    with ExitStack() as stack, ThreadPoolExecutor() as threads:

        def start(count, **settings):
            folders = [tmp_path / f"replica-{next(numbers)}" for _ in range(count)]
            starts = [in_process(folder, **backend | settings) for folder in folders]
            return list(threads.map(stack.enter_context, starts))

        yield start
