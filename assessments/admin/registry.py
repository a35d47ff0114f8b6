"""The models that have pages in the admin."""

from django.contrib import admin

from assessments.admin.assessments import AssessmentPages
from assessments.admin.candidates import CandidatePages
from assessments.admin.documents import DocumentAdmin
from assessments.admin.model_calls import ModelCallAdmin
from assessments.admin.outbox import DeliveryLog, MailLog
from assessments.admin.prices import PricePages
from assessments.admin.providers import ProviderPages
from assessments.admin.webhooks import WebhookPages
from assessments.models.assessment import Assessment
from assessments.models.documents import Document
from assessments.models.enrollment import Enrollment
from assessments.models.llm import ModelCall
from assessments.models.outbox import Delivery, Mail, Webhook
from proxy.models import PriceOverride, Upstream

admin.site.register(Assessment, AssessmentPages)
admin.site.register(Enrollment, CandidatePages)
admin.site.register(Document, DocumentAdmin)
admin.site.register(ModelCall, ModelCallAdmin)
admin.site.register(Mail, MailLog)
admin.site.register(Delivery, DeliveryLog)
admin.site.register(PriceOverride, PricePages)
admin.site.register(Upstream, ProviderPages)
admin.site.register(Webhook, WebhookPages)
