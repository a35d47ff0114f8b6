from django.contrib import admin
from django.templatetags.static import static
from django.urls import include, path
from django.views.generic import RedirectView

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    path("favicon.ico", RedirectView.as_view(url=static("hermes/icon.svg"))),
    path("", include("assessments.staff.urls")),
    path("c/", include("assessments.portal.urls")),
    path("", include("assessments.demo.urls")),
    path("api/v1/", include("assessments.api.urls")),
    path("admin/", include("assessments.admin.urls")),
    path("admin/", include("assessments.workspace.urls")),
    path("admin/", admin.site.urls),
]

handler400 = "hermes.error_pages.bad_request"
handler403 = "hermes.error_pages.forbidden"
handler404 = "hermes.error_pages.not_found"
handler500 = "hermes.error_pages.server_error"
