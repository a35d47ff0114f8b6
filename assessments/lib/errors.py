class Refused(Exception):
    """Bad input. The message names the cause, and is shown as it is to whoever asked."""

    http_status = 400


class Conflict(Refused):
    """A sound request that the present state does not allow."""

    http_status = 409
