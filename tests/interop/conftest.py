"""Fixtures that several checks share, and the table of measured figures."""

from collections.abc import Iterator

import pytest

from harness import Agent, Home, Nginx, free_port
from interop.peers import oidc
from interop.peers.tools import PYTHON_BIN, serving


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
    port = free_port()
    options = [f"--bind=127.0.0.1:{port}", "--threads=16", "--graceful-timeout=1", "--no-control-socket"]
    with serving([PYTHON_BIN / "gunicorn", *options, "httpbin:app"], port) as origin:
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
