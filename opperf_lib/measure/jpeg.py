"""Writes JPEG files of seeded texture, since a build's environment has no encoder."""

import random
import struct

_DETAILS = 12  # the low frequencies of each block that are set, about as many as a photograph keeps
_BLOCKS_IN_A_UNIT = (0, 0, 0, 0, 1, 2)  # by component: colour has half the resolution, as cameras store it
_SIZES = 8  # of a coefficient, in bits. Each size has the four bits of its own number as its Huffman code


def picture(side: int, seed: int) -> bytes:
    """A square picture in colour. `side` is a multiple of 16."""
    chance, levels, bits = random.Random(seed), [0, 0, 0], []
    for component in _BLOCKS_IN_A_UNIT * (side // 16) ** 2:
        level = chance.randint(-40, 40)
        bits.append(_coded(level - levels[component]))
        levels[component] = level
        bits += [_coded(chance.choice((-1, 1)) * chance.randint(1, 6)) for _ in range(_DETAILS)]
        bits.append(_coded(0))  # the end of the block
    stream = "".join(bits)
    stream += "1" * (-len(stream) % 8)
    scan = int(stream, 2).to_bytes(len(stream) // 8).replace(b"\xff", b"\xff\x00")
    table = bytes([0, 0, 0, _SIZES, *[0] * 12, *range(_SIZES)])
    segments = (
        (0xDB, bytes([0, *[8] * 64])),
        (0xC0, struct.pack(">BHHB", 8, side, side, 3) + bytes([1, 0x22, 0, 2, 0x11, 0, 3, 0x11, 0])),
        (0xC4, b"\x00" + table + b"\x10" + table),
        (0xDA, bytes([3, 1, 0, 2, 0, 3, 0, 0, 63, 0])),
    )
    head = b"".join(struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body for marker, body in segments)
    return b"\xff\xd8" + head + scan + b"\xff\xd9"


def _coded(value: int) -> str:
    size = abs(value).bit_length()
    return f"{size:04b}" + (f"{value if value > 0 else value + 2**size - 1:0{size}b}" if size else "")
