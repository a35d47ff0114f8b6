from importlib import import_module

from django.apps import AppConfig
from django.contrib.admin import apps as admin_apps


class HermesConfig(AppConfig):
    name = "hermes"
    default = True

    def ready(self) -> None:
        import_module("hermes.celery")


class HermesAdminConfig(admin_apps.AdminConfig):
    default = False
    default_site = "assessments.site.HermesAdminSite"
