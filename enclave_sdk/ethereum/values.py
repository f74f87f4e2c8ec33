"""Ethereum's plain values as people write them: addresses, bytecode, amounts and mnemonics."""

import re
import unicodedata
from fractions import Fraction
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

GWEI = 10**9
ETHER = 10**18
NEVER = 2**64 - 1
"""The epoch of a fork that is not scheduled."""

DEFAULT_MNEMONIC = (
    "giant issue aisle success illegal bike spike question tent bar rely arctic "
    "volcano long crawl hungry vocal artwork sniff fantasy very lucky have athlete"
)
"""ethereum-package's mnemonic. Everyone knows it, so its keys protect nothing."""

_HEX = re.compile(r"0[xX]([0-9a-fA-F]*)")
_AMOUNT = re.compile(r"([0-9]+(?:\.[0-9]+)?) *(wei|gwei|eth|ether|)", re.IGNORECASE)
_UNITS = {"": 1, "wei": 1, "gwei": GWEI, "eth": ETHER, "ether": ETHER}


def hex_digits(value: Any, what: str) -> str:
    """The digits of `0x...` text. A number is refused, since its leading zeros are already lost."""
    if not isinstance(value, str):
        raise ValueError(
            f'{value!r} is not text. Write {what} in quotes, as "0x...", so that it keeps its zeros.'
        )
    if not (match := _HEX.fullmatch(value.strip())):
        raise ValueError(f"{value[:70]!r} is not hexadecimal. Write {what} as 0x followed by hex digits.")
    return match[1]


def _address(value: Any) -> str:
    digits = hex_digits(value, "an address")
    if len(digits) != 40:
        raise ValueError(f"{value[:70]} has {len(digits)} hex digits. Write all 40 digits of the address.")
    return f"0x{digits}"


def _bytecode(value: Any) -> str:
    digits = value.hex() if isinstance(value, bytes) else hex_digits(value or "0x", "bytecode")
    if len(digits) % 2:
        raise ValueError(f"The bytecode has {len(digits)} hex digits. Write two for every byte.")
    return f"0x{digits.lower()}"


def _whole_number(value: Any) -> Any:
    if isinstance(value, bool) or (isinstance(value, float) and abs(value) >= 2**53):
        raise ValueError(f"{value!r} is not an exact number. Write an integer.")
    if isinstance(value, str) and (match := _HEX.fullmatch(value.strip())):
        return int(match[1] or "0", 16)
    return value


def _wei(value: Any) -> Any:
    value = _whole_number(value)
    if not isinstance(value, str):
        return value
    if not (match := _AMOUNT.fullmatch(value.strip())):
        raise ValueError(f'{value!r} is not an amount. Write a number of wei, or text such as "1.5ETH".')
    amount = Fraction(match[1]) * _UNITS[match[2].lower()]
    if amount.denominator != 1:
        raise ValueError(
            f'{value!r} is not a whole number of wei. Round it, or name the unit, as in "1.5ETH".'
        )
    return int(amount)


def _mnemonic(value: str) -> str:
    """Messages never quote the words: they may be someone's secret."""
    words = unicodedata.normalize("NFKD", value).lower().split()
    phrase = " ".join(words)
    if phrase == DEFAULT_MNEMONIC:
        return phrase
    from mnemonic import Mnemonic

    english = Mnemonic("english")
    if len(words) not in (12, 15, 18, 21, 24):
        raise ValueError(
            f"The mnemonic has {len(words)} words. Give a BIP-39 phrase of 12, 15, 18, 21 or 24."
        )
    for position, word in enumerate(words, 1):
        if word not in english.wordlist:
            raise ValueError(f"Word {position} is not in BIP-39's English list. Check its spelling.")
    if not english.check(phrase):
        raise ValueError("The mnemonic fails its BIP-39 checksum. Check the words and their order.")
    return phrase


Address = Annotated[str, BeforeValidator(_address)]
"""`0x` and 40 hex digits, in any case."""
Bytecode = Annotated[str, BeforeValidator(_bytecode)]
Phrase = Annotated[str, AfterValidator(_mnemonic)]
"""An English BIP-39 mnemonic."""
Uint64 = Annotated[int, Field(ge=0, lt=2**64), BeforeValidator(_whole_number)]
Positive = Annotated[int, Field(gt=0, lt=2**64), BeforeValidator(_whole_number)]
Word = Annotated[int, Field(ge=0, lt=2**256), BeforeValidator(_whole_number)]
"""A storage slot or its value: an integer, or `0x...` text."""
Wei = Annotated[int, Field(ge=0, lt=2**256), BeforeValidator(_wei)]
"""An exact amount: `5 * ETHER`, or text such as `"5ETH"`, `"1.5 gwei"` or `"0x10"`."""
