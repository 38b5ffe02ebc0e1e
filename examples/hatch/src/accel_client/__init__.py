"""A client whose wheel carries generated code, and so needs no mlgen at run time."""

from ._generated.accel import request

__all__ = ["request"]
