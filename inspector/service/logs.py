"""The service's log, on standard error: a line a record, as text or as JSON."""

import json
import logging
from datetime import UTC, datetime
from typing import Any, Literal

_logger = logging.getLogger("inspector.service")


def log(message: str, level: int = logging.INFO, **fields: Any) -> None:
    _logger.log(level, message, extra={"fields": {key: value for key, value in fields.items() if value is not None}})


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        level, fields = record.levelname.lower(), dict(getattr(record, "fields", {}))
        if record.exc_info:
            fields["exception"] = self.formatException(record.exc_info)
        if self._as_json:
            return json.dumps({"time": time, "level": level, "message": record.getMessage(), **fields}, default=str)
        pairs = (f"{key}={json.dumps(value, default=str, ensure_ascii=False)}" for key, value in fields.items())
        return " ".join((time, f"{level:7}", record.getMessage(), *pairs))


def configure_logs(form: Literal["text", "json"], level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_json=form == "json"))
    logger = logging.getLogger("inspector")
    logger.handlers = [handler]
    logger.setLevel(level.upper())
    logger.propagate = False
