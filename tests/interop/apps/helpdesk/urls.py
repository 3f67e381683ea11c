"""The admin, a view that raises, and one that a page's script would call."""

from django.contrib import admin
from django.http import HttpRequest, JsonResponse
from django.urls import path
from django.views.decorators.http import require_POST

from .models import Ticket


def report(_: HttpRequest) -> JsonResponse:
    raise ValueError(f"no rate is set for {Ticket.objects.count()} tickets")


@require_POST
def bill(_: HttpRequest, ticket: int) -> JsonResponse:
    """It has no form, so the CSRF token must come in a header."""
    return JsonResponse({"billed": Ticket.objects.filter(pk=ticket).update(billed=True)})


urlpatterns = [
    path("admin/bill/<int:ticket>/", admin.site.admin_view(bill)),
    path("admin/", admin.site.urls),
    path("report/", report),
]
