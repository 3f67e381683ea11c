"""What `serve` runs: the checks' servers and data, for trying a model by hand."""

import signal
from contextlib import ExitStack, suppress

from interop.peers import django_admin, gitea, httpbin, jupyter, seaweedfs, shop


def start(servers: ExitStack) -> None:
    forge = servers.enter_context(gitea.running())
    print(f"Gitea: {forge.origin}/api/v1")
    print(f"  user {gitea.USER}, password {gitea.PASSWORD!r}, {forge.authorization}")
    print(f"  30 issues with comments: {forge.discussions()[0]}")
    print(f"  200 issues with labels: {forge.backlog()[0]}")

    django = servers.enter_context(django_admin.running())
    print(f"Django: {django.origin}/admin/")
    print(f"  user {django_admin.USER}, password {django_admin.PASSWORD!r}")
    print(f"  a form: {django.ticket_url(1)}")
    print(f"  a debug page: {django.origin}/report/")

    store = servers.enter_context(shop.running())
    print(f"FastAPI: {store.origin}/openapi.json")
    print(f"  a 20 s export: POST {store.origin}/exports")
    print(f"  5,000 rows: {store.origin}/orders.csv")
    print(f"  GraphQL (recentOrders, createCustomer): {store.graphql_url}, bearer {shop.TOKEN}")

    kernel = servers.enter_context(jupyter.running())
    print(f"Jupyter: {kernel.origin}, token {jupyter.TOKEN}")
    print(f"  a kernel: {kernel.channels_url}")

    print(f"S3: {servers.enter_context(seaweedfs.running()).url}")
    print(f"  access key {seaweedfs.ACCESS_KEY}, secret key {seaweedfs.SECRET_KEY}, region {seaweedfs.REGION}")

    print(f"httpbin: {servers.enter_context(httpbin.running())}")


if __name__ == "__main__":
    # Either signal stops the servers and removes their data.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as servers:
        start(servers)
        print("Ready. Ctrl-C stops them.")
        signal.pause()
