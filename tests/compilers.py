"""A real C compiler for each target."""

import importlib.util
import subprocess
import sys
from pathlib import Path

from support import missing, require

from mlgen.layout.targets import host_target

GCC = {
    "x86_64-linux": "x86_64-linux-gnu-gcc",
    "i686-linux": "i686-linux-gnu-gcc",
    "aarch64-linux": "aarch64-linux-gnu-gcc",
    "arm-linux": "arm-linux-gnueabihf-gcc",
    "arm-none-eabi": "arm-none-eabi-gcc",
    "riscv64-linux": "riscv64-linux-gnu-gcc",
    "powerpc-linux": "powerpc-linux-gnu-gcc",
    "powerpc64le-linux": "powerpc64le-linux-gnu-gcc",
    "s390x-linux": "s390x-linux-gnu-gcc",
    "x86_64-windows-gnu": "x86_64-w64-mingw32-gcc",
}
CLANG = {"x86_64-windows-msvc": "x86_64-pc-windows-msvc", "aarch64-macos": "arm64-apple-macos11"}
TARGETS = [*GCC, *CLANG]
STRICT = ["-Wall", "-Wextra", "-Werror"]


def compiler(target):
    """The command that compiles C for a target. Skips the test if it is not installed."""
    if target in CLANG:
        return _clang(CLANG[target])
    return [require("gcc" if target == host_target().name else GCC[target])]


def _clang(triple):
    """Zig's Clang with Clang's own <stdint.h> and the like, which need no SDK."""
    package = importlib.util.find_spec("ziglang") or missing("ziglang")
    include = str(Path(package.origin).parent / "lib" / "include")
    clang = [sys.executable, "-m", "ziglang", "clang"]
    return [*clang, f"--target={triple}", "-ffreestanding", "-nostdinc", "-isystem", include]


def check_syntax(command, path, *flags):
    """Compile a file with warnings as errors, writing nothing. Returns the finished process."""
    arguments = [*command, *STRICT, "-fsyntax-only", *map(str, flags), str(path)]
    return subprocess.run(arguments, capture_output=True, encoding="utf-8", check=False)
