"""How HTTP code is handed the parts of the service, which exist only once the server runs.

The lifespan leaves them in the ASGI state, by type.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import Depends, Request


def part[T](state: Mapping[str, Any], kind: type[T]) -> T:
    found: T = state["parts"][kind]
    return found


if TYPE_CHECKING:
    type Use[T] = Annotated[T, ...]
else:

    class Use:
        """A route's parameter `jobs: Use[Jobs]` is given the service's `Jobs`."""

        def __class_getitem__(cls, kind):
            async def provide(request: Request):
                return part(request.scope["state"], kind)

            return Annotated[kind, Depends(provide)]
