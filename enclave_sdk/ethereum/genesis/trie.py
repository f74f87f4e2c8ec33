"""RLP, and the root of a Merkle Patricia trie that is built once from all of its entries.

The trie libraries insert entry by entry and hash the whole path each time, which takes seconds for
thousands of accounts.
"""

from collections.abc import Mapping
from itertools import groupby
from os.path import commonprefix

from enclave_sdk.ethereum.keys.wallet import keccak


def rlp(value: bytes | int) -> bytes:
    data = value.to_bytes((value.bit_length() + 7) // 8) if isinstance(value, int) else value
    return data if len(data) == 1 and data[0] < 0x80 else _length_prefix(0x80, len(data)) + data


def rlp_list(*encoded: bytes) -> bytes:
    data = b"".join(encoded)
    return _length_prefix(0xC0, len(data)) + data


def _length_prefix(base: int, length: int) -> bytes:
    if length < 56:
        return bytes([base + length])
    digits = length.to_bytes((length.bit_length() + 7) // 8)
    return bytes([base + 55 + len(digits)]) + digits


EMPTY_ROOT = bytes.fromhex("56e81f171bcc55a6ff8345e692c0f86e5b48e01b996cadc001622fb5e363b421")


def secure_root(entries: Mapping[bytes, bytes]) -> bytes:
    """The root of the trie that holds each value under the hash of its key."""
    leaves = sorted((keccak(key).hex(), value) for key, value in entries.items())
    return keccak(_node(leaves, 0)) if leaves else EMPTY_ROOT


def _node(leaves: list[tuple[str, bytes]], depth: int) -> bytes:
    """The node over sorted `leaves`, whose paths agree in their first `depth` hex digits."""
    first, value = leaves[0]
    if len(leaves) == 1:
        return rlp_list(_path(first[depth:], is_leaf=True), rlp(value))
    if shared := commonprefix([first[depth:], leaves[-1][0][depth:]]):  # noqa: RUF071
        return rlp_list(_path(shared, is_leaf=False), _reference(_node(leaves, depth + len(shared))))
    children = [rlp(b"")] * 17
    for digit, group in groupby(leaves, lambda leaf: leaf[0][depth]):
        children[int(digit, 16)] = _reference(_node(list(group), depth + 1))
    return rlp_list(*children)


def _path(digits: str, *, is_leaf: bool) -> bytes:
    flag = f"{2 * is_leaf + 1}" if len(digits) % 2 else f"{2 * is_leaf}0"
    return rlp(bytes.fromhex(flag + digits))


def _reference(node: bytes) -> bytes:
    return node if len(node) < 32 else rlp(keccak(node))
