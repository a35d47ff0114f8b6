"""Hermes's URL patterns, read from the resolver so that none can be forgotten."""

from django.urls import get_resolver, resolve


def all_routes(patterns=None, prefix=""):
    """Each route as written, such as "admin/review/<uuid:enrollment_id>/", and its view."""
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(entry.pattern).removeprefix("^")
        if hasattr(entry, "url_patterns"):
            yield from all_routes(entry.url_patterns, route)
        else:
            yield route, entry.callback


def route_of(path):
    return resolve(path).route
