"""Logs that say where an error happened but not what it said, since that may quote a person's record."""

import logging
import traceback
from typing import Any


class Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        record.exc_text = None  # another handler may have left the full text here
        return super().format(record)

    def formatException(self, ei: Any) -> str:
        kind, error, frames = ei
        cause = f": {error.strerror}" if isinstance(error, OSError) and error.strerror else ""
        return f"Traceback:\n{''.join(traceback.format_tb(frames))}{kind.__name__}{cause}"
