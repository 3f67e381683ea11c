"""Puts tickets in the admin, and records each attempt to log in to it."""

from django.contrib import admin
from django.contrib.auth import user_logged_in, user_login_failed
from django.dispatch import Signal, receiver

from .models import Login, Ticket

admin.site.register(Ticket, list_display=["title", "status"])


@receiver([user_logged_in, user_login_failed])
def record_login(signal: Signal, **_: object) -> None:
    Login.objects.create(accepted=signal is user_logged_in)
