"""What a month's charging costs."""

CONNECTION_PENCE = 50
ALLOWANCE_WATT_HOURS = 50_000
LOW_PENCE_PER_KWH = 28
HIGH_PENCE_PER_KWH = 35


def price(sessions, watt_hours):
    """In pence."""
    low = min(watt_hours, ALLOWANCE_WATT_HOURS)
    thousandths = low * LOW_PENCE_PER_KWH + (watt_hours - low) * HIGH_PENCE_PER_KWH
    # TODO: check the rounding with finance
    return sessions * CONNECTION_PENCE + (thousandths + 500) // 1000
