import os
import shutil
import threading
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

SHARED = Path(__file__).parents[2] / "shared"


def pytest_addoption(parser):
    parser.addoption("--strict-skips", action="store_true", help="fail if a test is skipped")


def pytest_sessionfinish(session):
    """The public files are not ours to install, so only their absence excuses a skip."""
    if not session.config.getoption("--strict-skips"):
        return
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    for report in reporter.stats.get("skipped", ()):
        *_, reason = report.longrepr
        if SHARED.is_dir() or "shared" not in reason:
            reporter.write_line(f"\nUNEXPECTED SKIP {report.nodeid}: {reason}", red=True)
            session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session", autouse=True)
def session_home(tmp_path_factory):
    """Keeps tests out of the user's folders, but for compiled kernels, which are slow to make."""
    from netbrew.util import home

    cache = home.cache_folder()
    cache.mkdir(parents=True, exist_ok=True)
    folder = tmp_path_factory.mktemp("home")
    try:
        (folder / "cache").symlink_to(cache, target_is_directory=True)
    except OSError:  # Windows may forbid links; kernels then compile afresh
        (folder / "cache").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NETBREW_HOME", str(folder))
        yield folder


@pytest.fixture(autouse=True)
def netbrew_home(session_home):
    """NETBREW_HOME as each test finds it: empty, but for the cache and the sample data."""
    yield session_home
    for entry in session_home.iterdir():
        if entry.name not in ("cache", "data"):
            shutil.rmtree(entry)


@pytest.fixture(autouse=True)
def no_thread_left_behind():
    before = set(threading.enumerate())
    yield
    for thread in set(threading.enumerate()) - before:
        if not thread.daemon:
            thread.join(5)
            assert not thread.is_alive(), f"{thread.name} outlived its test"


@pytest.fixture(scope="session")
def zoo():
    """Public Caffe files. They are not ours to ship, so they live beside the checkout."""
    if not (SHARED / "zoo").is_dir():
        pytest.skip("needs the public Caffe files in ../shared/zoo")
    return SHARED / "zoo"
