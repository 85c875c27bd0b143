"""Fitted things that reduce to dicts, lists, strings, numbers and arrays, and come back checked.

A subclass's `form` tag and field names are the stored format: rename the class freely, but never
those.
"""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import BaseModel, ConfigDict

_FORMS: dict[str, type[Storable]] = {}


class Storable(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    form: ClassVar[str]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "form" in vars(cls) and _FORMS.setdefault(cls.form, cls) is not cls:
            raise TypeError(f"The form {cls.form!r} is taken")

    def model_post_init(self, _: object, /) -> None:
        if not self.is_sound():
            raise ValueError(f"the parts of a {type(self).__name__} do not fit together")

    def is_sound(self) -> bool:
        """Whether shapes agree and indices are in range. Kernels check no bounds themselves."""
        return True

    def but(self, **changes: Any) -> Self:
        """A checked copy with other values in some fields."""
        fields = {name: getattr(self, name) for name in type(self).model_fields}
        return type(self)(**fields | changes)

    def dump(self) -> dict[str, Any]:
        fields = {name: _dump(getattr(self, name)) for name in type(self).model_fields}
        return {"form": self.form, **fields}

    @classmethod
    def load(cls, state: object) -> Self:
        """Rebuild what `dump` gave. Anything else raises `ValueError`."""
        loaded = _load(state)
        if not isinstance(loaded, cls):
            raise ValueError(f"expected a {cls.__name__}")
        return loaded

    @property
    def nbytes(self) -> int:
        """The memory held in arrays, with those derived on first use."""
        return sum(part.nbytes for part in self.parts() if isinstance(part, np.ndarray))

    def parts(self) -> Iterator[object]:
        """This object and everything inside it."""
        return _parts(self)


def _dump(value: Any) -> Any:
    if isinstance(value, Storable):
        return value.dump()
    if isinstance(value, list | tuple):
        return [_dump(item) for item in value]
    return value


def _load(value: Any) -> Any:
    if isinstance(value, list):
        return [_load(item) for item in value]
    if isinstance(value, dict) and "form" in value:
        form = _FORMS.get(str(value["form"]))
        if form is None:
            raise ValueError(f"unknown form {value['form']!r}")
        return form.model_validate({key: _load(value[key]) for key in value if key != "form"})
    return value


def _parts(value: object) -> Iterator[object]:
    yield value
    if isinstance(value, Storable | list | tuple):
        for item in list(vars(value).values()) if isinstance(value, Storable) else value:
            yield from _parts(item)
