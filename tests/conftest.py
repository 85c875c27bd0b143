import os
import shutil
import sys
from contextlib import ExitStack

import pytest


def pytest_addoption(parser):
    about = "run the tests of a service on PostgreSQL, S3 and Dask; .ci/cluster installs them"
    parser.addoption("--cluster", action="store_true", help=about)


def pytest_sessionstart(session):
    """Before a test's module can run Polars. A cluster's workers need variables that come later."""
    runs_tests = not session.config.pluginmanager.has_plugin("dsession")  # xdist's controller
    if sys.platform == "linux" and runs_tests and not session.config.getoption("cluster"):
        from ordsel_server.warmup import start_fork_server
        from tests.app import harness

        harness.forks = start_fork_server()


def pytest_collection_modifyitems(config, items):
    if config.getoption("cluster"):
        from tests.cluster.replicas import suits

        config.hook.pytest_deselected(items=[item for item in items if not suits(item)])
        items[:] = filter(suits, items)


@pytest.fixture
def small_blocks(monkeypatch):
    """A short file is then read in many batches, as a long one is."""
    monkeypatch.setattr("ordsel.tables.formats.text.START", 300)
    monkeypatch.setattr("ordsel.tables.formats.text.BLOCK", 1500)


@pytest.fixture(scope="session", autouse=True)
def _no_settings_from_outside():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("ORDSEL_")]:
            patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def cluster(request):
    """The servers, with `--cluster`."""
    from tests.cluster.servers import started

    with ExitStack() as stack:
        yield stack.enter_context(started()) if request.config.getoption("cluster") else None


@pytest.fixture
def backend(cluster):
    """The settings that give this test's services an empty catalogue and store."""
    return cluster.settings() if cluster else {}


@pytest.fixture(scope="session")
def _demo(cluster, tmp_path_factory):
    from ordsel_server.settings import Settings
    from ordsel_server.storage.backup import back_up, restore
    from tests.app.harness import in_thread
    from tests.cluster.replicas import in_turns

    root = tmp_path_factory.mktemp("demo")
    # The shared service goes through PgBouncer, and the others straight to PostgreSQL.
    start, backend = (in_turns, cluster.pooled(cluster.settings())) if cluster else (in_thread, {})
    with start(root / "live", demo=True, **backend) as service:
        back_up(service.services.settings, root / "backup.tar")
        assert restore(root / "backup.tar", Settings(data_dir=root / "pristine")) == []
        yield service, root


@pytest.fixture(scope="session")
def api(_demo):
    """A demo service with a warm worker, shared by tests that keep to names of their own."""
    return _demo[0]


@pytest.fixture
def name(request):
    """A dataset or model name that no other test uses."""
    return f"t{hash(request.node.nodeid) % 10**12}"


@pytest.fixture
def demo_folder(_demo, backend, tmp_path):
    """Fills the data folder of `serve` and `launch` with the demo's dataset and models."""
    from ordsel_server.settings import Settings
    from ordsel_server.storage.backup import restore

    if backend:
        restore(_demo[1] / "backup.tar", Settings(data_dir=tmp_path / "data", **backend))
        return tmp_path / "data"
    return shutil.copytree(_demo[1] / "pristine", tmp_path / "data")


@pytest.fixture
def serve(backend, tmp_path):
    """Starts a service in a thread of this process, with the given settings."""
    from tests.app.harness import in_thread

    with ExitStack() as stack:
        yield lambda **given: stack.enter_context(in_thread(tmp_path / "data", **backend | given))


@pytest.fixture
def launch(backend, tmp_path):
    """Starts `ordsel serve` as a process, with the given settings."""
    from tests.app.harness import in_process

    with ExitStack() as stack:
        yield lambda **given: stack.enter_context(in_process(tmp_path / "data", **backend | given))
