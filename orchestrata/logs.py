"""Log lines as JSON, with anything that could be a secret taken out."""

import json
import logging
import re
from datetime import UTC, datetime

CONFIG = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": "orchestrata.logs.Formatter"}},
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": "json"},
        "nowhere": {"class": "logging.NullHandler"},
    },
    "root": {"handlers": ["stderr"], "level": "WARNING"},
}

_SECRETS = re.compile(r"orc_[\w-]{20,}|(?<=/sign-in/)[\w-]{20,}|(?<=://)[^/\s@]+(?=@)")


class Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            fields["exception"] = self.formatException(record.exc_info)
        return _SECRETS.sub("[hidden]", json.dumps(fields, default=str))
