"""Where a release's files are stored, and how they are put to work in another folder.

Results and resume states name their inputs by absolute path and time of last change. So they are
recorded in a folder with a long name, and with inputs of a fixed time. A test copies them into a
folder whose name is just as long, and replaces the one name by the other, byte for byte.
"""

import os
import struct
from pathlib import Path

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"))
FOLDER_LENGTH = 200
INPUT_TIME_NS = 1_700_000_000 * 10**9
STATE_HEADER = struct.Struct("<QQqqq")  # Mark, checksum, and the bytes of three parts.


def padded(folder):
    return Path(str(folder).ljust(FOLDER_LENGTH, "_"))


RECORDING_FOLDER = padded("/tmp/nufft-release")


def fnv1a(data):
    value = 0xCBF29CE484222325
    for byte in data:
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return value


def files_below(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def with_new_checksum(state):
    mark, _, *sizes = STATE_HEADER.unpack_from(state)
    body = state[STATE_HEADER.size :]
    return STATE_HEADER.pack(mark, fnv1a(body[: sizes[0]]), *sizes) + body


def restore(stored, folder):
    """Copies a part of a release into `folder`, as if it had been made there."""
    assert len(bytes(folder)) == FOLDER_LENGTH
    for source in files_below(stored):
        target = folder / source.relative_to(stored)
        data = source.read_bytes().replace(bytes(RECORDING_FOLDER), bytes(folder))
        if source.name == "state":
            data = with_new_checksum(data)
        if source.name.startswith(".nufft-batch-1-"):
            pattern = bytes(target.with_name("{stem}.h5"))
            target = target.with_name(f".nufft-batch-1-{fnv1a(pattern):016x}")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(data)
        os.utime(target, ns=(INPUT_TIME_NS, INPUT_TIME_NS))
