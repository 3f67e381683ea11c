"""Fixtures that several checks share, and the table of measured figures."""

from collections.abc import Iterator

import pytest

from harness import Agent, Home, Nginx
from interop.peers import django_admin, jupyter, oidc, seaweedfs
from interop.peers import gitea as gitea_server
from interop.peers import httpbin as httpbin_server
from interop.peers import shop as shop_server


@pytest.fixture
def home() -> Iterator[Home]:
    with Home() as home:
        yield home
        # Pytest shows this only beside a failure.
        print(home.log()[-4000:])


@pytest.fixture
def default_home(home: Home) -> Home:
    """As a newcomer has it: no variables, so that everything follows from HOME."""
    home.env = {name: home.env[name] for name in ("HOME", "PATH")}
    home.path = home.root / ".local/state/http-mcp"
    config = home.root / ".config/http-mcp/config.toml"
    config.parent.mkdir(mode=0o700, parents=True)
    config.write_text('[defaults]\nallow_hosts = "127.0.0.1"\n')
    config.chmod(0o600)
    return home


@pytest.fixture
def agent(home: Home) -> Agent:
    return home.agent()


@pytest.fixture(scope="session")
def httpbin() -> Iterator[str]:
    with httpbin_server.running() as origin:
        yield origin


@pytest.fixture(scope="session")
def nginx() -> Iterator[Nginx]:
    directives = """
        location = /protocol { default_type text/plain; return 200 $server_protocol; }
        location /gzip/ { gzip on; }
        location /page/ { charset utf-8; add_header Content-Security-Policy "default-src 'none'"; }
        location /python/ { alias /usr/share/doc/python3.11/html/; }
    """
    with Nginx(directives) as server:
        yield server


@pytest.fixture(scope="module")
def gitea() -> Iterator[gitea_server.Gitea]:
    with gitea_server.running() as server:
        yield server


@pytest.fixture(scope="module")
def django() -> Iterator[django_admin.Django]:
    with django_admin.running() as server:
        yield server


@pytest.fixture(scope="module")
def shop() -> Iterator[shop_server.Shop]:
    with shop_server.running() as server:
        yield server


@pytest.fixture
def kernel() -> Iterator[jupyter.Kernel]:
    with jupyter.running() as kernel:
        yield kernel


@pytest.fixture
def bucket() -> Iterator[seaweedfs.Bucket]:
    with seaweedfs.running() as bucket:
        yield bucket


@pytest.fixture
def provider() -> Iterator[oidc.Provider]:
    with oidc.running() as provider:
        yield provider


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    reports = terminalreporter.getreports("passed") + terminalreporter.getreports("failed")
    if figures := [figure for report in reports for figure in report.user_properties]:
        terminalreporter.section("figures")
        for name, value in figures:
            terminalreporter.write_line(f"{name}: {value}")
