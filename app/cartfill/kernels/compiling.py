"""Compiling hot loops with numba, and caching them between runs.

`_Cache` and the `_nrt` option are private to numba, so pyproject.toml bounds its version.
"""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba import types
from numba.core.caching import FunctionCache
from numba.experimental import structref
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

# No "nnan" or "ninf": the loops use infinities as bounds.
_OPTIONS = {"fastmath": {"reassoc", "contract", "nsz", "arcp"}, "error_model": "numpy"}
_NO_WRAPPERS = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_KERNEL_SOURCES = ("kernels/**/*.py", "model/arrays.py", "model/constants.py")


@cache
def _sources_digest() -> str:
    paths = sorted(
        path for each in _KERNEL_SOURCES for path in Path(__file__).parents[1].glob(each)
    )
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in paths)).hexdigest()


class _Cache(FunctionCache):
    """numba watches only a kernel's own file, though it compiles in all that the kernel calls."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = (self._cache_file._source_stamp, _sources_digest())


def _compile(function: Function, *, nogil: bool) -> Function:
    kernel = numba.njit(nogil=nogil, **_OPTIONS)(function)
    with suppress(RuntimeError):  # No cache folder is writable, as in a read-only container.
        kernel._cache = _Cache(function)
    return cast(Function, kernel)


def compiled(function: Function) -> Function:
    """Compile, keeping the GIL, so that one call has its scratch arrays to itself."""
    return _compile(function, nogil=False)


def is_cached(kernel: Any) -> bool:
    """Whether a `compiled` kernel can be loaded without compiling."""
    return isinstance(kernel._cache, _Cache) and bool(kernel._cache._cache_file._load_index())


def compiled_for_threads(function: Function) -> Function:
    return _compile(function, nogil=True)


def inner(function: Function) -> Function:
    """Compile a kernel that only other kernels call. It is cached as a part of theirs."""
    return cast(Function, numba.njit(**_OPTIONS, **_NO_WRAPPERS, _nrt=True)(function))


def inner_no_refcounts(function: Function) -> Function:
    """An `inner` kernel that makes and returns no array, and so need not count references to any."""
    return cast(Function, numba.njit(**_OPTIONS, **_NO_WRAPPERS, _nrt=False)(function))


@structref.register
class _HandleType(types.StructRef):
    pass


class Handle(structref.StructRefProxy):
    """A reference to a `value` on the compiled side. Passing a tuple would unbox it at every call."""

    value: Any


structref.define_proxy(Handle, _HandleType, ["value"])


@compiled
def handle_of(value: Any) -> Handle:
    return Handle(value)


def in_turn(kernels: Sequence[Callable[..., None]]) -> Callable[..., None]:
    """One kernel that calls each of `kernels` with its own arguments."""
    if len(kernels) == 1:
        return kernels[0]
    # By halves, because numba optimises a kernel anew in each one above it.
    first, second = in_turn(kernels[: len(kernels) // 2]), in_turn(kernels[len(kernels) // 2 :])

    def call(*arguments: Any) -> None:
        first(*arguments)
        second(*arguments)

    return inner_no_refcounts(call)


def place_among(names: Sequence[str]) -> Callable[[str], int]:
    """A function for kernels, from a literal name to its place. It costs nothing when they run."""

    @intrinsic(prefer_literal=True)
    def place(_: Any, name: Any) -> Any:
        if name.literal_value not in names:
            raise LookupError(f"{name.literal_value!r} is not among the listed names")
        number = names.index(name.literal_value)
        return numba.intp(name), lambda context, *_: context.get_constant(numba.intp, number)

    return cast(Callable[[str], int], place)
