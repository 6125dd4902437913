"""The state of the chains for a file without rows, encrypted with a key derived from the rows.

The state of a chain holds values for single rows, such as the cells that it imputed. So it is
stored encrypted, under the SHA-256 of the coded table: whoever can read it has the rows already.
The cipher XORs the bytes with the output of SHAKE-256 for that key and a random nonce.
"""

import hashlib
import secrets
import zlib

import numpy as np

from bgms.data import CodedTable

_NONCE_LENGTH = 16
# These zeros precede the state, so that a wrong key is detected.
_PROOF = bytes(32)


def encrypt(state: bytes, rows: CodedTable) -> bytes:
    nonce = secrets.token_bytes(_NONCE_LENGTH)
    return nonce + _ciphered(_PROOF + zlib.compress(state, 1), rows, nonce)


def decrypt(stored: bytes, rows: CodedTable) -> bytes | None:
    """The state, unless it was encrypted with other rows."""
    plain = _ciphered(stored[_NONCE_LENGTH:], rows, stored[:_NONCE_LENGTH])
    return zlib.decompress(plain[len(_PROOF) :]) if plain.startswith(_PROOF) else None


def _ciphered(content: bytes, rows: CodedTable, nonce: bytes) -> bytes:
    key = hashlib.sha256()
    for given in rows.arrays:
        values = np.asarray(given, "<f8")
        key.update(repr(values.shape).encode())
        # A NaN has many bit patterns, and a coded table has no infinite value.
        key.update(np.nan_to_num(values, nan=np.inf).tobytes())
    stream = hashlib.shake_256(key.digest() + nonce).digest(len(content))
    return (np.frombuffer(content, np.uint8) ^ np.frombuffer(stream, np.uint8)).tobytes()
