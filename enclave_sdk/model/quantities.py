"""Kubernetes quantities: reading, checking, and writing them as the API server would."""

import math
import re
from fractions import Fraction
from functools import lru_cache
from typing import Annotated

from enclave_sdk.model.base import checked, invalid

MIB = 2**20
GIB = 2**30

_BINARY = {f"{letter}i": 1024**power for power, letter in enumerate("KMGTPE", 1)}
_DECIMAL = {letter: 1000**power for power, letter in enumerate("kMGTPE", 1)}
_FRACTIONS = {letter: Fraction(1, 1000**power) for power, letter in enumerate("mun", 1)}
_UNITS: dict[str, int | Fraction] = {"": 1, **_BINARY, **_DECIMAL, **_FRACTIONS}
_QUANTITY = re.compile(rf"\+?((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{{1,2}})?)({'|'.join(_UNITS)})", re.ASCII)


@lru_cache(maxsize=4096)
def parse_quantity(quantity: str | float) -> Fraction:
    """The exact value of a quantity such as "500m" or "1.5Gi". Raises ValueError for anything else."""
    match = _QUANTITY.fullmatch(str(quantity).strip())
    if not match:
        raise ValueError(f"{quantity!r} is not a quantity")
    return Fraction(match[1]) * _UNITS[match[2]]


@lru_cache(maxsize=4096)
def to_millis(quantity: str | float) -> int:
    return math.ceil(parse_quantity(quantity) * 1000)


@lru_cache(maxsize=4096)
def to_bytes(quantity: str | float) -> int:
    return math.ceil(parse_quantity(quantity))


def format_cpu(millis: int) -> str:
    return f"{millis}m" if millis % 1000 else str(millis // 1000)


def format_bytes(size: int) -> str:
    """The shortest exact spelling."""
    units = (*reversed(_BINARY.items()), *reversed(_DECIMAL.items()))
    exact = (f"{size // factor}{unit}" for unit, factor in units if size and size % factor == 0)
    return min(exact, key=len, default=str(size))


def _cpu(value: object) -> str:
    try:
        millis = to_millis(str(value))
    except ValueError:
        millis = 0
    if not millis:
        raise invalid(f"{value!r} is not an amount of CPU.", 'Write cores or millicores: 2, 0.5 or "500m".')
    return format_cpu(millis)


def check_size(value: object) -> str:
    remedy = 'Write a number and a unit, such as "512Mi" or "2Gi".'
    try:
        size = to_bytes(str(value))
    except ValueError:
        raise invalid(f"{value!r} is not a size.", remedy) from None
    if size < 10**6:
        raise invalid(f"{value!r} means {size} bytes to Kubernetes, less than a megabyte.", remedy)
    return format_bytes(size)


Cpu = Annotated[str | float, checked(_cpu)]
Size = Annotated[str, checked(check_size)]
