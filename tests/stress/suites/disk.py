"""The state folder fills up, turns read-only or vanishes."""

import errno
import os
import re
import shutil
import subprocess
from pathlib import Path

from harness import Home, MissingError, stop_child

from ..context import Context
from ..database import assert_intact
from ..outcomes import assert_cannot_start, assert_refused
from ..server import response


def mount_small_disk(context: Context, folder: Path) -> None:
    if os.geteuid() != 0:
        raise MissingError("needs root, to mount a small tmpfs")
    mount = ["mount", "-t", "tmpfs", "-o", "size=4m,mode=0700", "tmpfs", str(folder)]
    done = subprocess.run(mount, capture_output=True, text=True, check=False)
    if done.returncode:
        raise MissingError(f"cannot mount a tmpfs: {done.stderr.strip()}")
    context.callback(lambda: subprocess.check_call(["umount", "--lazy", folder]))


def fill(folder: Path) -> Path:
    ballast = folder / "ballast"
    with ballast.open("wb", buffering=0) as file:
        try:
            for _ in range(2048):
                file.write(bytes(4096))
        except OSError as error:
            if error.errno == errno.ENOSPC:
                return ballast
            raise
    raise AssertionError(f"{folder} did not fill")


def home_on_small_disk(context: Context) -> Home:
    home = context.home()
    mount_small_disk(context, home.path)
    # Once unmounted, the socket is out of reach.
    context.callback(home.stop_daemon)
    return home


def test_a_full_disk_refuses_cookies_it_cannot_keep_and_recovers(context: Context) -> None:
    home, provider = home_on_small_disk(context), context.provider()
    agent = home.agent()
    session = provider.log_in(agent)
    ballast = fill(home.path)

    # Space that the database already holds may take the first few.
    results = {f"c{n}": provider.set_cookies(agent, session, **{f"c{n}": "x" * 3000}) for n in range(100)}
    refusals = [result for result in results.values() if result.is_error]
    assert refusals, "300 KB of cookies were acknowledged on a full disk"
    for result in refusals:
        assert_refused(result, "file")
    provider.assert_serves(agent)
    provider.assert_logged_in(agent, session)

    ballast.unlink()
    provider.set_cookies(agent, session, after="1").ok()
    home.kill_daemon()
    acknowledged = {"login", "after", *(name for name, result in results.items() if not result.is_error)}
    assert acknowledged <= set(provider.cookies(home.agent(), session))
    assert_intact(home)


def test_a_start_on_a_full_disk_costs_no_state(context: Context) -> None:
    home, provider = home_on_small_disk(context), context.provider()
    session = provider.log_in_and_stop(home)
    ballast = fill(home.path)

    done = home.run("call", '{"action": "session_list"}')
    said = (done.stdout + done.stderr).decode()
    assert session in said or (done.returncode and re.search("full|space|disk", said)), said

    ballast.unlink()
    provider.assert_logged_in(home.agent(), session)
    assert not list(home.path.glob("state.db.corrupt*")), "a full disk was taken for corruption"


def test_a_download_onto_a_full_disk_keeps_the_older_file(context: Context) -> None:
    home = context.home()
    downloads = home.work / "small"
    downloads.mkdir()
    mount_small_disk(context, downloads)
    older = downloads / "file"
    older.write_text("older")
    server = context.serve(lambda _: [response(bytes(8 << 20))])

    assert_refused(home.agent().call(action="download", url=server.url, output_path=str(older), overwrite=True), "file")
    assert list(downloads.iterdir()) == [older] and older.read_text() == "older"


def test_a_read_only_folder_is_named_and_costs_no_state(context: Context) -> None:
    home, provider = home_on_small_disk(context), context.provider()
    session = provider.log_in_and_stop(home)

    # Permissions would not stop root.
    subprocess.run(["mount", "-o", "remount,ro", home.path], check=True)
    assert_cannot_start(home, "read-only")
    subprocess.run(["mount", "-o", "remount,rw", home.path], check=True)
    provider.assert_logged_in(home.agent(), session)


def test_a_deleted_folder_is_made_again(context: Context) -> None:
    home, provider = context.home(), context.provider()
    first_daemon = home.start_daemon()
    earlier = home.agent()
    provider.log_in(earlier)

    shutil.rmtree(home.path)
    provider.assert_serves(earlier)
    session = provider.log_in(home.agent())

    # The first daemon must not take its successor's socket with it.
    successor = home.daemon()
    stop_child(first_daemon)
    assert successor.pid == first_daemon.pid or home.daemon() == successor
    provider.assert_logged_in(earlier, session)
    home.kill_daemon()
    provider.assert_logged_in(home.agent(), session)
