"""The catalogue: every method that a request can name."""

from typing import TYPE_CHECKING

from models.learners.catalogue import by_kind
from models.methods import blend, ordinal, selection
from models.methods.auto import Auto
from models.methods.base import Method

_CATALOGUE: list[type[Method]] = [Auto, *ordinal.METHODS, *selection.METHODS, *blend.METHODS]

METHODS: dict[str, type[Method]] = {
    method.model_fields["kind"].default: method for method in _CATALOGUE
}

if TYPE_CHECKING:
    MethodRequest = Method
else:
    MethodRequest = by_kind(_CATALOGUE)

__all__ = ["METHODS", "Method", "MethodRequest"]
