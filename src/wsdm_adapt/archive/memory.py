"""How much memory the container has to spare, and giving back what this process has freed."""

import ctypes


def return_freed_memory() -> None:
    """Hand the C library's free pages back to the system, as glibc seldom does by itself."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
