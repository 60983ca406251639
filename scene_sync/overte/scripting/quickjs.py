"""QuickJS in WebAssembly, with no access to the system.

The module comes from quickjs-rs, whose own wrapper would give it WASI and compile it at each start.
"""

import ctypes
import struct
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import distribution
from typing import Any, cast

import wasmtime
from wasmtime import _bindings
from wasmtime._func import enter_wasm

_NOT_CAPABLE = 76
"""WASI's error number for a refusal."""
_VALUES = _bindings.wasmtime_val_raw * 5


class ScriptError(Exception):
    """JavaScript threw, or was interrupted. The engine is still sound."""


@cache
def _compiled() -> tuple[wasmtime.Engine, wasmtime.Module]:
    config = wasmtime.Config()
    config.epoch_interruption = True
    with suppress(wasmtime.WasmtimeError):  # with no folder to write to, each start compiles
        config.cache = True
    engine = wasmtime.Engine(config)
    path = distribution("quickjs-rs").locate_file("quickjs_rs/_guest.wasm")
    return engine, wasmtime.Module.from_file(engine, str(path))


def abort() -> None:
    """Makes the running call trap, whatever it is doing. Any thread may call this."""
    _compiled()[0].increment_epoch()


class QuickJS:
    """One engine. Values in it are known by integer handles. After a trap it is of no use."""

    def __init__(
        self, most_bytes: int, ask: Callable[[str], str], interrupted: Callable[[], bool]
    ) -> None:
        """JavaScript calls `ask` as a global. `interrupted` is polled while it runs."""
        self.date = 0.0
        """What its clock reads, in seconds since 1970."""
        self._ask = ask
        engine, module = _compiled()
        self._store = wasmtime.Store(engine)
        self._store.set_limits(memory_size=most_bytes)
        self._store.set_epoch_deadline(1)
        granted: dict[str | None, Callable[..., int]] = {
            "host_call": self._answer,
            "host_interrupt": lambda: int(interrupted()),
            "host_module_normalize": lambda *_: 0,
            "host_module_load": lambda *_: 0,
            "clock_time_get": self._read_clock,
            "random_get": lambda address, size: self._write(address, bytes(size)),
            "environ_sizes_get": lambda *counts: sum(self._write(at, bytes(4)) for at in counts),
        }
        imports = [
            wasmtime.Func(self._store, wanted.type, granted.get(wanted.name, _refuse))
            for wanted in module.imports
            if isinstance(wanted.type, wasmtime.FuncType)
        ]
        self._exports: Any = wasmtime.Instance(self._store, module, imports).exports(self._store)
        self._memory = cast(wasmtime.Memory, self._exports["memory"])
        self._result, self._argument = self._run("qjs_alloc", 4), self._run("qjs_alloc", 4)
        self._undefined = self._run("new_undefined")
        name = self._allocate(b"ask")
        function = self._run("new_function", *name)
        self._run("set_prop", self._run("global_object"), *name, function)

    @property
    def size(self) -> int:
        """The bytes of memory that it has ever needed at once."""
        return self._memory.data_len(self._store)

    def evaluate(self, code: str) -> int:
        source = self._allocate(code.encode())
        status = self._run("eval_code", *source, self._result)
        self._run("qjs_free", *source)
        return self._outcome(status)

    def member(self, handle: int, name: str) -> int:
        key = self._allocate(name.encode())
        return self._outcome(self._run("get_prop", handle, *key, self._result))

    def call(self, function: int) -> None:
        status = self._run("call_function", function, self._undefined, 0, 0, self._result)
        self._run("free_value", self._outcome(status))

    def exchange(self, function: int, text: bytes) -> bytes:
        """Calls a function that takes a string and returns one."""
        argument = self._string(text)
        self._write(self._argument, struct.pack("<i", argument))
        status = self._run(
            "call_function", function, self._undefined, self._argument, 1, self._result
        )
        self._run("free_value", argument)
        answer = self._text(result := self._outcome(status))
        self._run("free_value", result)
        return answer

    def run_jobs(self) -> None:
        """Runs the callbacks of settled promises."""
        self._run("execute_pending_jobs")

    def close(self) -> None:
        self._store.close()

    def _run(self, name: str, *arguments: int) -> int:
        """Calls an export, whose values are all 32-bit integers.

        Wasmtime's own call looks up the types each time, which would be most of a tick.
        """
        values = _VALUES()
        for index, argument in enumerate(arguments):
            values[index].i32 = argument
        store, function = self._store._context(), ctypes.byref(self._exports[name]._func)
        with enter_wasm(self._store) as trap:
            if error := _bindings.wasmtime_func_call_unchecked(store, function, values, 5, trap):
                raise wasmtime.WasmtimeError._from_ptr(error)
        return int(values[0].i32)

    def _outcome(self, status: int) -> int:
        if status:
            raise ScriptError
        return self._integer(self._result)

    def _integer(self, address: int) -> int:
        return int.from_bytes(self._memory.read(self._store, address, address + 4), "little")

    def _write(self, address: int, data: bytes) -> int:
        if data:
            self._memory.write(self._store, data, address)
        return 0

    def _allocate(self, data: bytes) -> tuple[int, int]:
        if not (address := self._run("qjs_alloc", len(data))):
            raise ScriptError
        self._write(address, data)
        return address, len(data)

    def _string(self, text: bytes) -> int:
        place = self._allocate(text)
        handle = self._run("new_string", *place)
        self._run("qjs_free", *place)
        return handle

    def _text(self, handle: int) -> bytes:
        if self._run("get_string", handle):
            raise ScriptError
        start = self._run("qjs_last_ptr")
        text = bytes(self._memory.read(self._store, start, start + self._run("qjs_last_len")))
        self._run("qjs_result_free")
        return text

    def _answer(self, _name: int, _length: int, _this: int, _count: int, arguments: int) -> int:
        return self._string(self._ask(self._text(self._integer(arguments)).decode()).encode())

    def _read_clock(self, _clock: int, _precision: int, address: int) -> int:
        return self._write(address, struct.pack("<Q", round(self.date * 1000) * 1_000_000))


def _refuse(*_: int) -> int:
    return _NOT_CAPABLE
