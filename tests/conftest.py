import os
import shutil
from contextlib import ExitStack

import pytest


@pytest.fixture(scope="session", autouse=True)
def _no_settings_from_outside():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("ORDSEL_")]:
            patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def _demo(tmp_path_factory):
    from app.storage.backup import back_up, restore
    from app.storage.folder import DataFolder
    from tests.app.harness import in_thread

    root = tmp_path_factory.mktemp("demo")
    with in_thread(root / "live", demo=True) as service:
        back_up(DataFolder(root / "live"), root / "backup.tar")
        assert restore(root / "backup.tar", DataFolder(root / "pristine")) == []
        yield service, root / "pristine"


@pytest.fixture(scope="session")
def api(_demo):
    """A demo service with a warm worker, shared by tests that keep to names of their own."""
    return _demo[0]


@pytest.fixture
def name(request):
    """A dataset or model name that no other test uses."""
    return f"t{hash(request.node.nodeid) % 10**12}"


@pytest.fixture
def demo_folder(_demo, tmp_path):
    """Fills the data folder of `serve` and `launch` with the demo's dataset and models."""
    return shutil.copytree(_demo[1], tmp_path / "data")


@pytest.fixture
def serve(tmp_path):
    """Starts a service in a thread of this process, with the given settings."""
    from tests.app.harness import in_thread

    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(in_thread(tmp_path / "data", **settings))


@pytest.fixture
def launch(tmp_path):
    """Starts `ordsel serve` as a process, with the given settings."""
    from tests.app.harness import in_process

    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(in_process(tmp_path / "data", **settings))
