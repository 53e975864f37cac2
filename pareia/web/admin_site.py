"""The Django admin shows every project, so only administrators may enter it."""

from django.contrib.admin import apps, sites
from django.http import HttpRequest


class AdminSite(sites.AdminSite):
    site_header = site_title = "Pareia"

    def has_permission(self, request: HttpRequest) -> bool:
        return request.user.is_active and request.user.is_superuser


class AdminConfig(apps.AdminConfig):
    default_site = "pareia.web.admin_site.AdminSite"
