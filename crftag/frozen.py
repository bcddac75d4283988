"""Frozen dataclasses that are quick to define, for the modules that every command imports.

`dataclasses` compiles up to six methods for each class, which would be a tenth of a short command.
Here it compiles only `__init__`, and all classes share the others.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from operator import attrgetter
from typing import TYPE_CHECKING, Any


def _set_once(self: Any, name: str, value: Any) -> None:
    if name in (own := self.__dict__) or name not in self.__dataclass_fields__:
        _refuse(self, name)
    own[name] = value


def _refuse(self: Any, name: str) -> None:
    raise dataclasses.FrozenInstanceError(f"cannot change {name!r} of {type(self).__name__}")


def _repr(self: Any) -> str:
    names = (field.name for field in dataclasses.fields(self) if field.repr)
    return f"{type(self).__qualname__}({', '.join(f'{n}={getattr(self, n)!r}' for n in names)})"


def _dataclass(*, frozen: bool, eq: bool = True) -> Callable[[Any], Any]:
    assert frozen

    def define(cls: Any) -> Any:
        cls = dataclasses.dataclass(cls, repr=False, eq=False)
        cls.__setattr__, cls.__delattr__ = _set_once, _refuse
        if "__repr__" not in vars(cls):
            cls.__repr__ = _repr
        if eq:
            key = attrgetter(*(field.name for field in dataclasses.fields(cls) if field.compare))
            cls.__eq__ = lambda a, b: key(a) == key(b) if type(a) is type(b) else NotImplemented
            cls.__hash__ = lambda self: hash(key(self))
        return cls

    return define


if TYPE_CHECKING:
    from dataclasses import dataclass as dataclass
else:
    dataclass = _dataclass
