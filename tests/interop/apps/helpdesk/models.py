"""Tickets, with one field of each common kind, and a record of logins."""

from django.conf import settings
from django.db import models


class Ticket(models.Model):
    title = models.CharField(max_length=100)
    details = models.TextField(blank=True)
    status = models.CharField(max_length=1, choices={"n": "New", "w": "Waiting for customer", "r": "Resolved"})
    hours = models.DecimalField(max_digits=5, decimal_places=2)
    due = models.DateField(null=True, blank=True)
    urgent = models.BooleanField()
    billed = models.BooleanField()
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True)

    def __str__(self) -> str:
        return self.title


class Login(models.Model):
    accepted = models.BooleanField()
