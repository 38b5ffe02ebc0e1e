"""Seeded bytes, and the values that decoders find in them."""

import random


def noise(size, count=25):
    generator = random.Random(size)
    yield b"\xff" * size
    for _ in range(count):
        yield generator.randbytes(size)
        # Few byte values make NULs, listed enumerators and signalling NaNs likely.
        yield bytes(generator.choices(b"\0\1\2\x7f\x80\xff", k=size))


def leaves(value, parsed, path=""):
    if isinstance(parsed, dict):
        for name in (name for name in parsed if name.isidentifier()):
            yield from leaves(getattr(value, name), parsed[name], f"{path}.{name}")
    elif isinstance(parsed, list):
        for index, pair in enumerate(zip(value, parsed, strict=True)):
            yield from leaves(*pair, f"{path}[{index}]")
    else:
        yield path[1:], value, parsed
