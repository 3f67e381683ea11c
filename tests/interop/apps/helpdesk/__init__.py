"""A Django project with one model in the admin."""
