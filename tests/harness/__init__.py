"""Drives the real http-mcp binary from Python, for the interop, stress and benchmark scripts."""

from .agent import Agent, RpcError
from .binary import REPOSITORY, find_binary
from .certificates import Certificates
from .home import Home
from .nginx import Nginx
from .process import Process
from .result import Json, Result
from .system import MissingError, free_port, require, stop_child, wait_for_port, wait_until

__all__ = [
    "REPOSITORY",
    "Agent",
    "Certificates",
    "Home",
    "Json",
    "MissingError",
    "Nginx",
    "Process",
    "Result",
    "RpcError",
    "find_binary",
    "free_port",
    "require",
    "stop_child",
    "wait_for_port",
    "wait_until",
]
