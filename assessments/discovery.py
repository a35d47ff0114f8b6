"""Finding a package's pages, routes and tasks, so that adding one means adding one file."""

import pkgutil
from importlib import import_module
from types import ModuleType
from typing import Any


def import_modules(package: str) -> list[ModuleType]:
    found = pkgutil.iter_modules(import_module(package).__path__)
    return [import_module(f"{package}.{module.name}") for module in found]


def collect(package: str, name: str = "urlpatterns") -> list[Any]:
    """The items of the list called `name` in every module directly in the package."""
    return [item for module in import_modules(package) for item in getattr(module, name, [])]
