"""What tells methods or members of one kind apart."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

Spec = dict[str, Any]


class Member(NamedTuple):
    kind: str
    settings: str
    # Its share of a blend whose members answer every row.
    weight: float | None


def members(method: Spec) -> list[Member]:
    """Those of a method's pool or blend, in index order."""
    if parts := method.get("of"):
        specs = [one["member"] | {"rows": one["rows"]} for one in parts]
        total, fixed = sum(part["weight"] for part in parts), method.get("margin") is None
        return [
            Member(
                spec["kind"],
                ", ".join(filter(None, [part.get("quick") and "quick", differences(spec, specs)])),
                part["weight"] / total if fixed else None,
            )
            for spec, part in zip(specs, parts, strict=True)
        ]
    pool = method.get("pool") or []
    found = [Member(entry["kind"], differences(entry, pool), None) for entry in pool]
    return [
        one for one, entry in zip(found, pool, strict=True) for _ in range(entry.get("count", 1))
    ]


def runs(members: Sequence[Member]) -> Iterator[tuple[str, Member]]:
    """Like members in a row as one, with their indices."""
    for member, run in groupby(range(len(members)), members.__getitem__):
        first, *rest = run
        yield f"{first} to {rest[-1]}" if rest else str(first), member


def learner(method: object) -> str:
    """The kind of its learner, if it has one, and those of an average's parts."""
    own = getattr(method, "learner", None)
    parts = ", ".join(part.kind for part in getattr(own, "of", ()))
    return "" if own is None else f"{own.kind} of {parts}" if parts else own.kind


def differences(spec: Spec, others: Iterable[Spec]) -> str:
    """The settings in which `spec` is unlike any of the `others` that have its kind."""
    alike = (other for other in others if other["kind"] == spec["kind"])
    return ", ".join(dict.fromkeys(one for other in alike for one in _unlike(spec, other, ())))


def _unlike(own: Any, other: Any, path: tuple[object, ...]) -> Iterator[str]:
    if isinstance(own, dict) and isinstance(other, dict) and own.get("kind") == other.get("kind"):
        for name, value in own.items():
            yield from _unlike(value, other.get(name), (*path, name))
    elif isinstance(own, list) and isinstance(other, list) and len(own) == len(other):
        for index, pair in enumerate(zip(own, other, strict=True)):
            yield from _unlike(pair[0], pair[1], (*path, index))
    elif own != other:
        yield f"{'.'.join(map(str, path))}={_brief(own)}"


def _brief(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_brief, value))}]"
    if isinstance(value, dict) and (spec := value.get("member", value)).get("kind"):
        return str(spec["kind"])
    return value if isinstance(value, str) else json.dumps(value)
