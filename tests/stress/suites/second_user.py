"""Another account on the same machine."""

import os
import pwd
import shutil
import socket
import subprocess
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from harness import MissingError, require

from ..context import Context
from ..versions import HTTP1

VERSIONS = (HTTP1,)  # the second user never gets as far as a request


def add_user(context: Context) -> pwd.struct_passwd:
    if os.geteuid() != 0:
        raise MissingError("needs root, to make a second user")
    name = f"http-mcp-test-{os.getpid()}"
    subprocess.run([require("useradd", "passwd"), "--no-create-home", "--no-log-init", name], check=True)
    context.callback(lambda: subprocess.check_call([require("userdel", "passwd"), name]))
    return pwd.getpwnam(name)


def become(user: pwd.struct_passwd) -> None:
    os.setgroups([])
    os.setgid(user.pw_gid)
    os.setuid(user.pw_uid)


def connect(path: Path) -> None:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(path))


def test_a_second_user_reaches_neither_socket_nor_state(context: Context) -> None:
    user, home, provider = add_user(context), context.home(), context.provider()
    # The product makes the folder, in an open parent and under an open umask, so any protection is its own.
    home.path.rmdir()
    home.root.chmod(0o755)
    binary = Path(shutil.copy(home.binary, home.root))
    umask = os.umask(0)
    try:
        session = provider.log_in(home.agent())
    finally:
        os.umask(umask)
    files = [file for file in home.path.iterdir() if file.is_file()]
    assert home.database in files and home.socket.is_socket()

    with ProcessPoolExecutor(1, initializer=become, initargs=(user,)) as other:
        assert other.submit(os.access, binary, os.X_OK).result(), "the second user cannot even reach the parent folder"
        attempts = {file: other.submit(Path.read_bytes, file) for file in files}
        refusals = {file.name: attempt.exception() for file, attempt in attempts.items()}
        refusals["listing"] = other.submit(os.listdir, home.path).exception()
        refusals["planting a config"] = other.submit(Path.touch, home.path / "config.toml").exception()
        refusals["connecting"] = other.submit(connect, home.socket).exception()
    assert all(isinstance(refusal, PermissionError) for refusal in refusals.values()), refusals

    # Even with the permissions opened by mistake, their client must get nothing.
    for mode in (0o700, 0o777):
        home.path.chmod(mode)
        home.socket.chmod(mode)
        done = subprocess.run(
            [binary, "call", '{"action": "session_list"}'], env=home.env, cwd=home.root, capture_output=True,
            user=user.pw_uid, group=user.pw_gid, extra_groups=[], timeout=60, check=False,
        )  # fmt: skip
        home.path.chmod(0o700)
        assert done.returncode and session.encode() not in done.stdout, done
    provider.assert_logged_in(home.agent(), session)
