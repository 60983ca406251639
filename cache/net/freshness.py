"""What an HTTP response says about reusing it and about trying again (RFC 9110 and 9111)."""

from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz

_HEURISTIC_FRACTION = 0.1
_LONGEST_HEURISTIC = 86_400.0


def directives(headers: Mapping[str, str]) -> dict[str, str]:
    pairs = (item.partition("=") for item in headers.get("Cache-Control", "").lower().split(","))
    return {name.strip(): value.strip(' "') for name, _, value in pairs}


def fresh_until(headers: Mapping[str, str], now: float) -> float:
    """The time up to which the response may be used without asking the server."""
    control = directives(headers)
    date = _date(headers.get("Date")) or now
    if "no-cache" in control or headers.get("Vary", "").strip() == "*":
        lifetime = 0.0
    elif "max-age" in control:
        lifetime = _seconds(control["max-age"]) or 0.0
    elif "Expires" in headers:
        lifetime = (_date(headers["Expires"]) or date) - date
    else:
        unchanged_for = date - (_date(headers.get("Last-Modified")) or date)
        lifetime = min(unchanged_for * _HEURISTIC_FRACTION, _LONGEST_HEURISTIC)
    return now + lifetime - max(_seconds(headers.get("Age", "")) or 0.0, now - date, 0.0)


def retry_after(headers: Mapping[str, str], now: float) -> float | None:
    value = headers.get("Retry-After", "")
    if (date := _date(value)) is not None:
        return max(date - now, 0.0)
    return _seconds(value)


def _seconds(text: str) -> float | None:
    return min(float(text), 2.0**31) if text.isascii() and text.isdigit() else None


def _date(text: str | None) -> float | None:
    try:
        parts = parsedate_tz(text)
        return float(mktime_tz(parts)) if parts else None
    except (OverflowError, ValueError):
        return None
