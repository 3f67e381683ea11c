"""Profiles' logins under many agents, and redaction with many profiles."""

import base64
import hashlib
import hmac
import re
import secrets
from collections.abc import Callable, Iterator
from urllib.parse import parse_qsl, urlsplit

from bench import documents
from harness import Agent
from harness.profiles import bearer_profiles, new_tokens

from ..context import Context
from ..growth import tenfold
from ..outcomes import assert_same
from ..pressure import in_parallel
from ..server import Request, Server, response
from ..versions import HTTP1, only

CALLS, PASSWORD = 20, "stress-test-password"
DIGEST = f'digest_auth = {{ user = "ada", password = "{PASSWORD}" }}'


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


class Site(Server):
    """`accepted` has the body of each request that passed the login, which is also its answer."""

    def __init__(self) -> None:
        super().__init__(self.answer, "127.0.0.1")
        self.accepted: list[bytes] = []

    def answer(self, request: Request) -> Iterator[bytes]:
        if reply := self.intercept(request):
            yield reply
        else:
            self.accepted.append(request.body)
            yield response(request.body)

    def intercept(self, request: Request) -> bytes | None:
        raise NotImplementedError


class FormSite(Site):
    """Only the latest login is valid, so a needless one would cut off other agents' calls."""

    session, logins = "", 0

    def intercept(self, request: Request) -> bytes | None:
        if request.path != "/login":
            is_known = self.session and f"id={self.session}" in request.cookie
            return None if is_known else response(status=401)
        if request.method == "GET":
            form = b'<form method="post"><input name="user"><input type="password" name="password"></form>'
            return response(form, kind="text/html")
        if dict(parse_qsl(request.body.decode())) != {"user": "ada", "password": PASSWORD}:
            return response(status=403)
        self.session, self.logins = secrets.token_hex(), self.logins + 1
        return response(b"welcome", f"Set-Cookie: id={self.session}; Path=/")


class DigestSite(Site):
    """Each nonce serves once."""

    def __init__(self) -> None:
        super().__init__()
        self.nonces: dict[str, bool] = {}

    def intercept(self, request: Request) -> bytes | None:
        given = dict(re.findall(r'(\w+)="?([^",]*)', request.headers.get("authorization", "")))
        if self.nonces.pop(given.get("nonce", ""), False):
            who, what = sha256(f"ada:stress:{PASSWORD}"), sha256(f"{request.method}:{request.path}")
            if given["response"] == sha256(f"{who}:{given['nonce']}:{given['nc']}:{given['cnonce']}:auth:{what}"):
                return None
        self.nonces[nonce := secrets.token_hex()] = True
        challenge = f'WWW-Authenticate: Digest realm="stress", qop="auth", algorithm=SHA-256, nonce="{nonce}"'
        return response(b"", challenge, status=401)


class AwsSite(Site):
    def intercept(self, request: Request) -> bytes | None:
        given = dict(re.findall(r"(\w+)=([^,]*)", request.headers["authorization"]))
        scope, signed = given["Credential"].partition("/")[2], given["SignedHeaders"]
        # nginx puts its upstream in `Host`.
        headers = {**request.headers, "host": urlsplit(self.url).netloc}
        lines = [f"{name}:{headers[name]}" for name in signed.split(";")]
        canonical = "\n".join([request.method, request.path, "", *lines, "", signed, sha256(request.body.decode())])
        key = f"AWS4{PASSWORD}".encode()
        for part in (*scope.split("/"), f"AWS4-HMAC-SHA256\n{headers['x-amz-date']}\n{scope}\n{sha256(canonical)}"):
            key = hmac.digest(key, part.encode(), "sha256")
        return None if key.hex() == given["Signature"] else response(status=403)


def assert_each_write_lands_once(site: Site, agents: list[Agent]) -> None:
    def work(number: int, agent: Agent) -> list[bytes]:
        notes = [f"note {n} of agent {number}" for n in range(CALLS)]
        calls = [agent.start({"profile": "site", "method": "POST", "url": "/notes", "body": note}) for note in notes]
        assert_same([agent.wait(call).ok()["body"] for call in calls], notes)
        return [note.encode() for note in notes]

    site.accepted.clear()
    sent = [note for notes in in_parallel(agents, work) for note in notes]
    assert_same(sorted(site.accepted), sorted(sent))


@only(HTTP1)
def test_many_agents_share_one_form_login(context: Context) -> None:
    login = f'login = {{ url = "/login", form = {{ user = "ada", password = "{PASSWORD}" }} }}'
    for run in tenfold(context, usual=5, quick=3):
        site = context.publish(FormSite())
        with run.siege(mib=256, config=f'[profile.site]\nbase_url = "{site.url}"\n{login}') as s:
            agents = [s.home.agent() for _ in range(run.size)]
            for logins in (1, 2):
                assert_each_write_lands_once(site, agents)
                assert site.logins == logins, f"{site.logins} logins, not {logins}"
                site.session = ""


def assert_many_agents_pass(context: Context, make_site: Callable[[], Site], credential: str) -> None:
    for run in tenfold(context, usual=5, quick=2):
        site = context.publish(make_site())
        with run.siege(mib=256, config=f'[profile.site]\nbase_url = "{site.url}"\n{credential}') as s:
            assert_each_write_lands_once(site, [s.home.agent() for _ in range(run.size)])


@only(HTTP1)
def test_many_agents_answer_digest(context: Context) -> None:
    assert_many_agents_pass(context, DigestSite, DIGEST)


def test_many_agents_sign_for_aws(context: Context) -> None:
    keys = f'access_key_id = "STRESSKEYID", secret_access_key = "{PASSWORD}"'
    assert_many_agents_pass(context, AwsSite, f'aws = {{ region = "local", service = "s3", {keys} }}')


@only(HTTP1)
def test_the_secrets_of_many_profiles_are_all_redacted(context: Context) -> None:
    """The page stays the same size, so that only the number of profiles grows."""
    page = documents.page(20_000 if context.quick else 1_000_000)
    for run in tenfold(context, usual=20, quick=5):
        tokens = new_tokens(context.rng, run.size)
        leaks = "".join(f"{t} {t.encode().hex()} {base64.b64encode(f'{t}..'.encode()).decode()}\n" for t in tokens)

        def answer(request: Request, leaks: str = leaks) -> Iterator[bytes]:
            yield response((page + leaks if request.path == "/leaks" else page).encode())

        server = context.serve(answer)
        with run.siege(config=bearer_profiles(server.url, tokens)) as s:
            clean, leaky = s.agent.call(url=server.url).ok(), s.agent.call(url=f"{server.url}/leaks").ok()
        assert_same(clean["body"], page)
        assert_same(leaky["body"][: len(page)], page)
        # Base64 keeps the characters that the two dots are in.
        lines = [re.sub(r"(?<=\])\w{1,4}$", "", line) for line in leaky["body"][len(page) :].splitlines()]
        assert_same(lines, ["[redacted] [redacted] [redacted]"] * run.size)


@only(HTTP1)
def test_a_daemon_starts_with_many_profiles(context: Context) -> None:
    """Its first call waits until the secrets of all of them are known."""
    server = context.serve(lambda request: [response(request.headers["authorization"].encode())])
    for run in tenfold(context, usual=50, quick=5):
        tokens = new_tokens(context.rng, run.size)
        with run.siege(config=bearer_profiles(server.url, tokens)) as s:
            assert s.agent.call(profile=f"p{run.size - 1}").ok()["body"] == "Bearer [redacted]"
        assert server.requests[-1].headers["authorization"] == f"Bearer {tokens[-1]}"


@only(HTTP1)
def test_digest_calls_beside_many_profiles(context: Context) -> None:
    """Each answer to a challenge is a new secret, which joins those of all the profiles."""
    for run in tenfold(context, usual=20, quick=5):
        site = context.publish(DigestSite())
        others = bearer_profiles(site.url, new_tokens(context.rng, run.size))
        with run.siege(config=f'{others}[profile.site]\nbase_url = "{site.url}"\n{DIGEST}') as s:
            assert_each_write_lands_once(site, [s.home.agent() for _ in range(run.size // 20 or 1)])
