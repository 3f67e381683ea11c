"""What logins, rules and redaction add to a call. Each has a daemon of its own, set beside one without it."""

import random
from collections.abc import Iterator

from harness.profiles import bearer_profiles, new_tokens

from ..catalogue import Feature, post_json
from ..documents import compact
from ..interfaces import Stdio, has_body
from ..stage import Stage
from ..table import Row
from ..timing import expect
from .features import rows, trials

PASSWORD = "bench-test-password"
#: The folder of the origin that asks for each credential, and the profile's line.
LOGINS = {
    "form login": ("member", f'login = {{ url = "/sign-in", form = {{ user = "ada", pass = "{PASSWORD}" }} }}'),
    "Digest": ("digest", f'digest_auth = {{ user = "ada", password = "{PASSWORD}" }}'),
    "SigV4": (
        "aws",
        f'aws = {{ region = "local", service = "s3", access_key_id = "BENCHKEY", secret_access_key = "{PASSWORD}" }}',
    ),
}
RULES = """
confirm = ["DELETE *", "POST /repos/*/merge", "PUT /settings/*", "tool delete_*"]
deny = ["* /admin/*", "GET /*/secrets/*", "POST /billing/*"]
"""
PROFILE_COUNTS = (1, 10, 100)


def logins(stage: Stage) -> Iterator[Row]:
    """A GET with a profile that logs in by a form, by Digest or by SigV4."""
    site, plain = stage.site, Stdio(stage.home().agent())
    for name, (folder, credential) in LOGINS.items():
        everywhere = stage.interfaces(stage.home(f'[profile.site]\nbase_url = "{site.http}"\n{credential}'), ["site"])
        for size in (stage.options.small, stage.options.large):
            document = site.json(size)
            get = Feature(name, {"profile": "site", "url": f"/{folder}{document.path}"}, has_body(document.text))
            yield from rows(stage, plain, name, size, trials(get, everywhere))


def rules(stage: Stage) -> Iterator[Row]:
    """A GET and POSTs under `confirm` and `deny` rules that do not match, in the defaults and in a profile."""
    site, plain = stage.site, Stdio(stage.home().agent())
    home = stage.home(f'[profile.ruled]\nbase_url = "{site.http}"{RULES}', defaults=RULES)
    everywhere = stage.interfaces(home, ["ruled"])
    for method, path, kind in (("GET", "/admin/users", "blocked"), ("DELETE", "/items/1", "approval_required")):
        refused = everywhere[0].agent.call(profile="ruled", method=method, url=path)
        expect(refused.kind == kind, refused)

    for size in (stage.options.small, stage.options.large):
        document, post = site.json(size), post_json(site, size)
        (home.work / "items.json").write_text(compact(post.arguments["json"]), encoding="utf-8")
        # With this type, the file is read into memory and searched for `_method`.
        upload = {"body_file": "items.json", "headers": {"content-type": "application/json"}}
        for name, arguments, check in (
            ("GET", {"url": document.path}, has_body(document.text)),
            ("POST json", post.arguments, post.check),
            ("body_file", {"method": "POST", "url": "/count", **upload}, post.check),
        ):
            feature = Feature(f"{name} under rules", {**arguments, "profile": "ruled"}, check)
            yield from rows(stage, plain, feature.name, size, trials(feature, everywhere))


def redaction(stage: Stage) -> Iterator[Row]:
    """A GET that is searched for the secrets of 1, 10 and 100 profiles, beside one with no profile."""
    site, plain = stage.site, Stdio(stage.home(usual_profiles=False).agent())
    for count in PROFILE_COUNTS:
        tokens = new_tokens(random.Random(count), count)
        everywhere = stage.interfaces(stage.home(bearer_profiles(site.http, tokens), usual_profiles=False), [])
        leak = site.http + site.publish("leak.txt", " ".join(tokens).encode())
        for interface in everywhere:
            interface.trial({"url": leak}, has_body(" ".join(["[redacted]"] * count))).once()
        for size in (stage.options.small, stage.options.large):
            gets = [stage.plain_get(interface, size) for interface in everywhere]
            yield from rows(stage, plain, f"redaction, {count} profile{'s' * (count > 1)}", size, gets)
