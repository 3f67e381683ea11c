"""Headless Chromium, driven over its debugging pipe."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from harness import Json, require, stop_child

FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

# The sandbox stops the page's scripts and refreshes. A control named `action` hides the form's own, hence `own`.
READ_FORMS = """async url => {
    if (document.readyState !== "complete") await new Promise(resolve => addEventListener("load", resolve));
    const frame = Object.assign(document.createElement("iframe"), { sandbox: "allow-same-origin", src: url });
    await new Promise((resolve, reject) => {
        frame.onload = resolve;
        setTimeout(reject, 60000, new Error(`${url} did not load`));
        document.body.append(frame);
    });
    const own = (form, name) => Reflect.get(HTMLFormElement.prototype, name, form);
    const forms = [...Reflect.get(Document.prototype, "forms", frame.contentDocument)].map(form => ({
        action: own(form, "action"),
        method: own(form, "method"),
        entries: [...new FormData(form)].filter(([, value]) => typeof value === "string"),
    }));
    frame.remove();
    return forms;
}"""


class Tab:
    def __init__(self, browser: subprocess.Popen[bytes], url: str) -> None:
        assert browser.stdin and browser.stdout
        self._commands, self._replies = browser.stdin, browser.stdout
        self._unread, self._last_id = b"", 0
        self._session: Json = {}
        target = self._ask("Target.createTarget", url="about:blank")
        self._session = self._ask("Target.attachToTarget", targetId=target["targetId"], flatten=True)
        self._ask("Page.navigate", url=url)

    def forms(self, url: str) -> list[Json]:
        """What each form would submit, in a page of the tab's own origin."""
        expression = f"({READ_FORMS})({json.dumps(url)})"
        reply = self._ask("Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return list(reply["result"]["value"])

    def _ask(self, method: str, **params: Any) -> Json:
        self._last_id += 1
        command = {"id": self._last_id, "method": method, "params": params, **self._session}
        self._commands.write(json.dumps(command).encode() + b"\0")
        self._commands.flush()
        while (message := self._receive()).get("id") != self._last_id:
            pass
        assert "error" not in message, message
        return dict(message["result"])

    def _receive(self) -> Json:
        while b"\0" not in self._unread:
            chunk = os.read(self._replies.fileno(), 1 << 16)
            assert chunk, "Chromium exited"
            self._unread += chunk
        message, _, self._unread = self._unread.partition(b"\0")
        return dict(json.loads(message))


@contextmanager
def tab_at(url: str) -> Iterator[Tab]:
    program = os.environ.get("CHROMIUM") or require("chromium")
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    # Chromium reads commands from descriptor 3 and answers on 4.
    piped = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [*piped, str(program), *FLAGS, *as_root, f"--user-data-dir={profile}"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as browser:
            try:
                yield Tab(browser, url)
            finally:
                stop_child(browser)
