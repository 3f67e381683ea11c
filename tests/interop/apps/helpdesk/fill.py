"""`python -m helpdesk.fill USER PASSWORD` makes the database, its administrator and 12 tickets."""

import sys

import django
from django.apps import apps
from django.core.management import call_command

django.setup()
call_command("migrate", run_syncdb=True, verbosity=0)
owner = apps.get_model("auth.User").objects.create_superuser(sys.argv[1], password=sys.argv[2])
for n in range(1, 13):
    apps.get_model("helpdesk.Ticket").objects.create(
        title=f"Printer {n} jams", details='Tray 2 & "tray 3".\r\nSince the café <opened>.', status="n",
        hours="1.25", due="2030-01-31", urgent=True, billed=False, owner=owner,
    )  # fmt: skip
