"""Ethereum's plain values as people write them: addresses, bytecode, amounts and mnemonics."""

import re
import unicodedata
from fractions import Fraction
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from enclave_sdk.model.base import invalid

GWEI = 10**9
ETHER = 10**18
NEVER = 2**64 - 1
"""The epoch of a fork that is not scheduled."""

DEFAULT_MNEMONIC = (
    "giant issue aisle success illegal bike spike question tent bar rely arctic "
    "volcano long crawl hungry vocal artwork sniff fantasy very lucky have athlete"
)
"""ethereum-package's mnemonic. Everyone knows it, so its keys protect nothing."""
FIRST_ACCOUNT = "0x8943545177806ED17B9F23F0a21ee5948eCaa776"
"""Of that mnemonic. It gets the fees, and by default the withdrawals."""

_HEX = re.compile(r"0[xX]([0-9a-fA-F]*)")
_AMOUNT = re.compile(r"([0-9]+(?:\.[0-9]+)?) *(wei|gwei|eth|ether|)", re.IGNORECASE)
_UNITS = {"": 1, "wei": 1, "gwei": GWEI, "eth": ETHER, "ether": ETHER}


def _hex_digits(value: Any, what: str) -> str:
    """The digits of `0x...` text. A number is refused, since its leading zeros are already lost."""
    if not isinstance(value, str):
        raise invalid(
            f"{value!r} is not text.", f'Write {what} in quotes, as "0x...", so that it keeps its zeros.'
        )
    if not (match := _HEX.fullmatch(value.strip())):
        raise invalid(f"{value[:70]!r} is not hexadecimal.", f"Write {what} as 0x followed by hex digits.")
    return match[1]


def _address(value: Any) -> str:
    digits = _hex_digits(value, "an address")
    if len(digits) != 40:
        raise invalid(f"{value[:70]} has {len(digits)} hex digits.", "Write all 40 digits of the address.")
    return f"0x{digits}"


def _bytecode(value: Any) -> str:
    digits = (
        value.hex() if isinstance(value, bytes) else _hex_digits("0x" if value == "" else value, "bytecode")
    )
    if len(digits) % 2:
        raise invalid(f"The bytecode has {len(digits)} hex digits.", "Write two for every byte.")
    return f"0x{digits.lower()}"


def _whole_number(value: Any) -> Any:
    if isinstance(value, bool) or (isinstance(value, float) and abs(value) >= 2**53):
        raise invalid(f"{value!r} is not an exact number.", "Write an integer.")
    if isinstance(value, str) and (match := _HEX.fullmatch(value.strip())):
        return int(match[1] or "0", 16)
    return value


def _word(value: Any) -> Any:
    """Text must start with `0x`, since other tools read a bare "10" as hex and people as ten."""
    return (
        int(_hex_digits(value, "a storage word") or "0", 16)
        if isinstance(value, str)
        else _whole_number(value)
    )


def _wei(value: Any) -> Any:
    value = _whole_number(value)
    if not isinstance(value, str):
        return value
    if not (match := _AMOUNT.fullmatch(value.strip())):
        raise invalid(f"{value!r} is not an amount.", 'Write a number of wei, or text such as "1.5ETH".')
    amount = Fraction(match[1]) * _UNITS[match[2].lower()]
    if amount.denominator != 1:
        raise invalid(
            f"{value!r} is not a whole number of wei.", 'Round it, or name the unit, as in "1.5ETH".'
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
        raise invalid(
            f"The mnemonic has {len(words)} words.", "Give a BIP-39 phrase of 12, 15, 18, 21 or 24."
        )
    for position, word in enumerate(words, 1):
        if word not in english.wordlist:
            raise invalid(f"Word {position} is not in BIP-39's English list.", "Check its spelling.")
    if not english.check(phrase):
        raise invalid("The mnemonic fails its BIP-39 checksum.", "Check the words and their order.")
    return phrase


Address = Annotated[str, BeforeValidator(_address)]
"""`0x` and 40 hex digits, in any case."""
Bytecode = Annotated[str, BeforeValidator(_bytecode)]
Phrase = Annotated[str, AfterValidator(_mnemonic)]
"""An English BIP-39 mnemonic."""
Uint64 = Annotated[int, Field(ge=0, lt=2**64), BeforeValidator(_whole_number)]
Positive = Annotated[int, Field(gt=0, lt=2**64), BeforeValidator(_whole_number)]
Word = Annotated[int, Field(ge=0, lt=2**256), BeforeValidator(_word)]
"""A storage slot or its value: an integer, or `0x...` text."""
Wei = Annotated[int, Field(ge=0, lt=2**256), BeforeValidator(_wei)]
"""An exact amount: `5 * ETHER`, or text such as `"5ETH"`, `"1.5 gwei"` or `"0x10"`."""
