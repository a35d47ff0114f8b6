from importlib import import_module

from django.apps import AppConfig
from django.contrib.admin import apps as admin_apps


class HermesConfig(AppConfig):
    name = "hermes"
    default = True

    def ready(self) -> None:
        import_module("hermes.celery")


class HermesAdminConfig(admin_apps.SimpleAdminConfig):
    default = False
    default_site = "assessments.admin.site.HermesAdminSite"

    def ready(self) -> None:
        super().ready()
        # Not autodiscovery: libraries' own pages would let an admin edit anyone's sign-in secrets.
        import_module("assessments.admin.registry")
