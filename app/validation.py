"""Pydantic's findings as a refusal that names the fields."""

from collections.abc import Mapping, Sequence
from typing import Any

from app.errors import Fault, Invalid

_WORDING = {
    "extra_forbidden": "Unknown field; check its spelling against /docs",
    "model_attributes_type": "Expected a JSON object",
    "string_pattern_mismatch": (
        "A name has 1 to 128 letters, digits, dots, hyphens or underscores, "
        "and starts with a letter or digit"
    ),
}


def invalid(findings: Sequence[Mapping[str, Any]]) -> Invalid:
    faults = [
        Fault(
            field=".".join(map(str, finding["loc"]))[:200] or "body",
            message=_WORDING.get(finding["type"], finding["msg"][:1000]),
        )
        for finding in findings[:20]
    ]
    detail = " ".join(f"`{fault.field}`: {fault.message.rstrip('.')}." for fault in faults[:5])
    return Invalid(detail, *faults)
