import pytest
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP
from django.core.management import CommandError, call_command

from assessments.enrollment.links import portal_url
from proxy.models.secrets import decrypt

NEW_KEY = "another-sample-encryption-key-0123456789"


def test_after_rotation_the_old_key_is_not_needed(settings, invited, upstream, admin):
    link, factor = portal_url(invited), TOTP.activate(admin, "SAMPLESECRET").instance
    recovery = RecoveryCodes.activate(admin)
    codes = recovery.get_unused_codes()

    settings.ENCRYPTION_KEYS = [NEW_KEY, *settings.ENCRYPTION_KEYS]
    call_command("rotate_key")
    settings.ENCRYPTION_KEYS = [NEW_KEY]

    for row in (invited, upstream, factor, recovery.instance):
        row.refresh_from_db()
    assert (portal_url(invited), upstream.api_key) == (link, "sk-sample-provider-key")
    assert (decrypt(factor.data["secret"]), recovery.get_unused_codes()) == ("SAMPLESECRET", codes)


def test_a_missing_old_key_is_named(settings, upstream):
    settings.ENCRYPTION_KEYS = [NEW_KEY]
    with pytest.raises(CommandError, match="not in HERMES_ENCRYPTION_KEYS"):
        call_command("rotate_key")
