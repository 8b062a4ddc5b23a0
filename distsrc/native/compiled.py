"""numba's `njit`, with a disk cache that is safe to share between ranks.

numba's own cache misses a change to a kernel called from another file, fails on a damaged index
or a read-only install, and lets every rank compile the same code at once.
"""

import fcntl
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import _Intrinsic, is_jitted

from distsrc.notices import notice

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, on first use, and keep the code on disk."""
    dispatcher = numba.njit(function, error_model="numpy")
    with suppress(RuntimeError):  # no writable folder: compile in every process
        dispatcher._cache = _SharedCache(function)
        dispatcher.compile = dispatcher._cache.turn()(dispatcher.compile)
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """Compile a helper into the kernels that call it. Import it by name, so the cache sees it."""
    return cast(Function, numba.njit(function, error_model="numpy", forceinline=True))


class _SharedCache(FunctionCache):  # type: ignore[misc]
    """On a miss, one process compiles while the others wait for its result."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._module = function.__module__
        self._lock_path = Path(self.cache_path, f"{self._impl.filename_base}.lock")
        self._held = ExitStack()

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Release the lock, if a miss took it, however the compilation ends."""
        with self._held:
            yield

    def load_overload(self, signature: Any, context: Any) -> Any:
        if code := self._load(signature, context):
            return code
        _announce_compiling()  # even if another rank will do it, since only the first is heard
        with suppress(OSError):  # some cluster file systems have no locks
            fcntl.flock(self._held.enter_context(self._lock_path.open("w")), fcntl.LOCK_EX)
        return self._load(signature, context)

    def save_overload(self, signature: Any, code: Any) -> None:
        with suppress(OSError):  # a full disk costs only the cache
            super().save_overload(signature, code)

    def _load(self, signature: Any, context: Any) -> Any:
        # Compiled code needs only numba's runtime. `load_overload` would import its compiler too.
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except (EOFError, UnpicklingError):
            self.flush()
            return None

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return super()._index_key(signature, codegen), _fingerprint(self._module)


@cache
def _fingerprint(module_name: str) -> bytes:
    """A hash of a module's source, and of the modules whose compiled functions it imports."""
    module = sys.modules[module_name]
    imported = {
        value.__module__
        for value in vars(module).values()
        if is_jitted(value) or isinstance(value, _Intrinsic)
    } - {module_name}
    source = Path(str(module.__file__)).read_bytes()
    return sha256(source + b"".join(map(_fingerprint, sorted(imported)))).digest()


@cache
def _announce_compiling() -> None:
    notice("compiling kernels for this machine; later runs reuse them")
