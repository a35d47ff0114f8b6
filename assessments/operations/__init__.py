"""Running an install: backups, keys, alarms and figures."""
