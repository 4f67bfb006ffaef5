"""The checksum without which no stored entry is believed."""

import hashlib

_MAGIC = b"refvm trace 1\n"
_DIGEST_BYTES = 20


def sealed(key: str, data: bytes) -> bytes:
    # With the key in the checksum, an entry under another's name counts as damaged.
    digest = hashlib.blake2b(data, key=key.encode(), digest_size=_DIGEST_BYTES).digest()
    return _MAGIC + digest + data


def unsealed(key: str, content: bytes) -> bytes | None:
    """Return the data that was sealed under this key, or None if the content is anything else."""
    data = content[len(_MAGIC) + _DIGEST_BYTES :]
    return data if content == sealed(key, data) else None
