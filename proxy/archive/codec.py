"""Format 1 of a stored body: one Zstandard frame, with its base as a raw-content dictionary."""

import hashlib
import heapq
import struct
import zlib
from bisect import bisect_right

import zstandard

from proxy.models import Body

FORMAT_VERSION = 1
# The distance between the bodies that a chain can jump across.
STRIDE = 50

_SKETCH_RANKS = 16
MAX_SHARE = _SKETCH_RANKS / (_SKETCH_RANKS + 1)
_MIN_SAMPLED = 48
_MAX_WINDOW_LOG = 30


class DamagedBody(Exception):
    """A stored body does not read back as it was written."""


def pack(row: Body, content: bytes, base: bytes | None) -> None:
    """Fill in the fields of `row` that follow from its content."""
    reach = (len(content) + len(base or b"")).bit_length()
    # These are few, and each holds much that is new.
    is_thorough = row.position % STRIDE == 0 and reach > 15
    # 0 leaves a table at its usual size, at which most of a very large base is forgotten.
    hash_log, chain_log = min(reach - 3, 24) if reach > 21 else 0, 0
    if base and not is_thorough and 15 < reach < 21:
        # Filling the tables is most of the work, and these find as much.
        hash_log, chain_log = reach - 2, reach - 4
    parameters = zstandard.ZstdCompressionParameters(
        compression_level=9 if is_thorough else 4,
        window_log=min(max(reach, 10), _MAX_WINDOW_LOG),
        hash_log=hash_log,
        chain_log=chain_log,
    )
    compressor = zstandard.ZstdCompressor(
        compression_params=parameters, dict_data=_dictionary(base)
    )
    row.data = compressor.compress(content)
    row.format_version = FORMAT_VERSION
    row.size = len(content)
    row.sha256 = hashlib.sha256(content).hexdigest()
    row.crc32 = zlib.crc32(row.data)


def unpack(row: Body, base: bytes | None) -> bytes:
    """The content, not yet checked against its hash."""
    if row.format_version != FORMAT_VERSION:
        raise DamagedBody(f"{row} has format {row.format_version}, which this Hermes cannot read.")
    if not isinstance(row.data, bytes | memoryview) or zlib.crc32(row.data) != row.crc32:
        raise DamagedBody(f"{row} is damaged: its stored bytes have changed.")
    decompressor = zstandard.ZstdDecompressor(
        dict_data=_dictionary(base), max_window_size=2**_MAX_WINDOW_LOG
    )
    try:
        return decompressor.decompress(row.data)
    except zstandard.ZstdError:
        raise DamagedBody(f"{row} is damaged: it cannot be decompressed.") from None


def checked(row: Body, content: bytes) -> bytes:
    if len(content) != row.size or hashlib.sha256(content).hexdigest() != row.sha256:
        raise DamagedBody(f"{row} is damaged: it does not match its SHA-256.")
    return content


def _dictionary(base: bytes | None) -> zstandard.ZstdCompressionDict | None:
    if not base:
        return None
    return zstandard.ZstdCompressionDict(base, dict_type=zstandard.DICT_TYPE_RAWCONTENT)


def sketch(content: bytes) -> bytes:
    """The lowest ranks among the JSON strings inside. A rank is a hash, lowered by length."""
    ranks = {
        zlib.crc32(piece) * _MIN_SAMPLED // length
        for piece in content.split(b'",')
        if (length := len(piece)) >= _MIN_SAMPLED
    }
    lowest = heapq.nsmallest(_SKETCH_RANKS, ranks)
    return struct.pack(f">{len(lowest)}I", *lowest)


def share_within(new: bytes, old: bytes) -> float:
    """From two sketches, roughly how much of the new body the old one holds."""
    wanted, held = (struct.unpack_from(f">{len(each) // 4}I", each) for each in (new, old))
    # A full sketch says nothing about ranks above its last.
    told = bisect_right(wanted, held[-1]) if len(held) == _SKETCH_RANKS else len(wanted)
    return len(set(wanted).intersection(held)) / (told + 1)
