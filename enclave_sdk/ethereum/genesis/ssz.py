"""The little of SSZ that a genesis state needs, on plain bytes.

A typed SSZ library builds a tree node for every value, which takes seconds for a large registry.
"""

import struct
from collections.abc import Iterable, Sequence
from functools import cache
from hashlib import sha256
from typing import NamedTuple

ZERO = bytes(32)


class Variable(NamedTuple):
    """A field of variable size, already encoded."""

    content: bytes = b""


def uint64(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}Q", *values)


def container(fields: Sequence[bytes | Variable]) -> bytes:
    offset = sum(4 if isinstance(field, Variable) else len(field) for field in fields)
    fixed, variable = [], []
    for field in fields:
        if isinstance(field, Variable):
            fixed.append(offset.to_bytes(4, "little"))
            variable.append(field.content)
            offset += len(field.content)
        else:
            fixed.append(field)
    return b"".join(fixed + variable)


@cache
def zero_root(depth: int) -> bytes:
    return sha256(zero_root(depth - 1) * 2).digest() if depth else ZERO


def merkleize(chunks: Iterable[bytes], limit: int = 0) -> bytes:
    """The root of a container or a vector; with `limit`, of a tree that has room for that many chunks."""
    layer = list(chunks) or [ZERO]
    for depth in range((max(limit, len(layer)) - 1).bit_length()):
        if len(layer) % 2:
            layer.append(zero_root(depth))
        layer = [sha256(left + right).digest() for left, right in zip(layer[::2], layer[1::2], strict=True)]
    return layer[0]


def list_root(roots: Sequence[bytes], limit: int) -> bytes:
    return _mix_in(merkleize(roots, limit), len(roots))


def progressive_list_root(roots: Sequence[bytes]) -> bytes:
    """EIP-7916."""
    return _mix_in(_merkleize_progressive(roots), len(roots))


def progressive_container_root(roots: Sequence[bytes]) -> bytes:
    """EIP-7495, with every field active."""
    return _mix_in(_merkleize_progressive(roots), 2 ** len(roots) - 1)


def _merkleize_progressive(chunks: Sequence[bytes], width: int = 1) -> bytes:
    if not chunks:
        return ZERO
    return sha256(
        merkleize(chunks[:width], width) + _merkleize_progressive(chunks[width:], width * 4)
    ).digest()


def _mix_in(root: bytes, number: int) -> bytes:
    return sha256(root + number.to_bytes(32, "little")).digest()
