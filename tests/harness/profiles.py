"""Many profiles, each with a secret of its own."""

import base64
import random


def new_tokens(rng: random.Random, count: int) -> list[str]:
    return [base64.urlsafe_b64encode(rng.randbytes(30)).decode() for _ in range(count)]


def bearer_profiles(url: str, tokens: list[str]) -> str:
    return "".join(f'[profile.p{n}]\nbase_url = "{url}/{n}"\nbearer = "{token}"\n' for n, token in enumerate(tokens))
