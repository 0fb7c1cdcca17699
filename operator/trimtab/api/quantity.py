"""Kubernetes quantities, such as 100m or 8Gi: text in a manifest, a number in Python."""

import math
import re
from decimal import Decimal
from typing import Annotated

from pydantic import BeforeValidator, PlainSerializer, ValidationInfo, WithJsonSchema

QUANTITY_PATTERN = r"^([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$"
# The context of validating a manifest that is yet to be sent: a CRD's quantity is an integer or a string.
FOR_API_SERVER = "for the API server"

_BINARY = {f"{letter}i": 1024**power for power, letter in enumerate("KMGTPE", start=1)}
_DECIMAL = {letter: Decimal(1000) ** power for power, letter in enumerate("num kMGTPE", start=-3)}
_SCALES: dict[str, int | Decimal] = {**_BINARY, **_DECIMAL}


def parse_quantity(value: object) -> float:
    """The amount, in cores or bytes."""
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < 1e30:
        return float(value)
    match = re.fullmatch(QUANTITY_PATTERN, value) if isinstance(value, str) else None
    if match is None or math.isinf(float(match[1])):
        raise ValueError(f"{value!r} is not a quantity; write one such as 2, 100m, 500M or 8Gi")
    if match[3] in _SCALES:
        return float(Decimal(match[1]) * _SCALES[match[3]])
    return float(match[0])


def format_quantity(amount: float) -> str:
    """The quantity for an amount, rounded up to a thousandth as Kubernetes does."""
    if amount != int(amount):
        return f"{math.ceil(round(amount * 1000, 6))}m"
    for suffix, scale in reversed(_BINARY.items()):
        if amount and amount % scale == 0:
            return f"{int(amount) // scale}{suffix}"
    return str(int(amount))


def _parse_field(value: object, info: ValidationInfo) -> float:
    amount = parse_quantity(value)
    if info.context == FOR_API_SERVER and isinstance(value, float):
        raise ValueError(
            f'the API server takes no bare fraction; write {format_quantity(amount)} or "{value}"'
        )
    return amount


Quantity = Annotated[
    float,
    BeforeValidator(_parse_field),
    PlainSerializer(format_quantity, return_type=str),
    WithJsonSchema(
        {
            "x-kubernetes-int-or-string": True,
            "anyOf": [{"type": "integer"}, {"type": "string"}],
            "pattern": QUANTITY_PATTERN,
            "maxLength": 32,
            "minimum": 0,
        }
    ),
]
