"""The built-in types and enums that random records are made of, as the compiler describes them."""

from dataclasses import dataclass

from compilers import CLANG

from abi import probe

MSVC = "x86_64-windows-msvc"
WITHOUT_INT128 = ("i686-linux", "arm-linux", "arm-none-eabi", "powerpc-linux")
WITHOUT_FLOAT16 = ("riscv64-linux", "powerpc-linux", "powerpc64le-linux", "s390x-linux")
ENUM_RANGES = [
    *((0, high) for high in (1, 255, 256, 65535, 65536, 2**31 - 1, 2**32 - 1)),
    *((-1, 127), (-1, 128), (-129, 0), (-32769, 5)),
]
WIDE_ENUM_RANGES = [(0, 2**32), (-1, 2**31), (-(2**40), 1), (0, 2**64 - 1)]


@dataclass(frozen=True)
class Scalar:
    name: str
    kind: str  # int, char, bool, enum, pointer or float
    size: int
    signed: bool


def enums(target):
    """Each enum's name, lowest and highest value, and whether it is packed."""
    ranges = ENUM_RANGES + ([] if target == MSVC else WIDE_ENUM_RANGES)
    return [
        (f"e{index}{'p' * packed}", low, high, packed)
        for index, (low, high) in enumerate(ranges)
        for packed in (False, True)
    ]


def enums_in_c(target):
    return "typedef void *pointer; typedef int (*callback)(int);\n" + "".join(
        f"enum {'__attribute__((packed))' * packed} {name} "
        f"{{ {name}_low = {low}LL, {name}_high = {high}ULL }};\n"
        for name, low, high, packed in enums(target)
    )


def enums_in_schema(target):
    types = {"typedef void *pointer": {}, "typedef int (*callback)(int)": {}}
    for name, low, high, packed in enums(target):
        values = {f"{name}_low": low, f"{name}_high": high}
        types[f"enum {name}"] = {"values": values, "packed": packed}
    return types


def _kinds(target):
    integers = ["signed char", "unsigned char", "size_t", "ptrdiff_t", "wchar_t", "intptr_t"]
    words = ["short", "int", "long", "long long"] + ["__int128"] * (target not in WITHOUT_INT128)
    integers += [sign + word for word in words for sign in ("", "unsigned ")]
    # Clang runs without the platform's SDK, whose <stdint.h> chooses the fast types.
    families = ("", "_least") if target in CLANG else ("", "_least", "_fast")
    integers += [
        f"{sign}int{family}{bits}_t"
        for sign in ("", "u")
        for family in families
        for bits in (8, 16, 32, 64)
    ]
    floats = ["float", "double", "long double"] + ["_Float16"] * (target not in WITHOUT_FLOAT16)
    return {
        **dict.fromkeys(integers, "int"),
        **dict.fromkeys(floats, "float"),
        **{f"enum {name}": "enum" for name, *_ in enums(target)},
        "char": "char",
        "bool": "bool",
        "pointer": "pointer",
        "callback": "pointer",
    }


def scalars(target, ask):
    """Sizes and signs come from the compiler, so that the test takes nothing from mlgen."""
    kinds = _kinds(target)
    probes = [
        (name, "0", "0" if kind in ("pointer", "float") else f"({name})-1 < 0")
        for name, kind in kinds.items()
    ]
    answers = ask(target, probe.source(enums_in_c(target), probes))
    return [
        Scalar(name, kind, len(image), bool(signed))
        for (name, kind), (image, signed) in zip(kinds.items(), answers, strict=True)
    ]
