"""The methods over a pool, as a request names them. Each spec is made from its estimator."""

from dataclasses import fields
from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import Field, create_model

from models.frozen import Block
from models.methods.base import Method
from models.methods.pooled import Pooled
from models.predictor import Predictor
from models.selection import a_posteriori, des_p, knora_u, ola
from models.selection.dsel import Dsel

MAX_COUNT = 1000


class Estimated(Pooled):
    """Its fields are the estimator's parameters, in lower case."""

    estimator: ClassVar[Any]

    def check_dsel(self, rows: int) -> None:
        self.build(0).check_dsel(rows)

    def assemble(self, pool: Block, dsel: Dsel, seed: int) -> Predictor:
        model: Predictor = self.build(seed).assemble(pool, dsel, seed)
        return model

    def build(self, seed: int) -> Any:
        names = {field.name.lower(): field.name for field in fields(self.estimator)}
        return self.estimator(**{names[name]: value for name, value in self if name in names})


def spec_of(estimator: Any, kind: str | None = None) -> Any:
    """The spec of a `PoolEstimator`. A request's whole numbers are at most `MAX_COUNT`."""
    declared: dict[str, Any] = {"kind": (Literal[kind], kind)} if kind else {}
    for field in fields(estimator):
        if field.type is not Any:
            whole = get_args(field.type)[:1] in [(int,), (int | None,)]
            bounded = Annotated[field.type, Field(le=MAX_COUNT)] if whole else field.type
            declared[field.name.lower()] = (bounded, field.default)
    name = estimator.__name__
    spec = create_model(
        name, __base__=Estimated, __module__=__name__, __doc__=estimator.__doc__, **declared
    )
    spec.estimator = estimator
    globals()[name] = spec  # so that worker processes can unpickle it
    return spec


ESTIMATORS = {
    "a_posteriori": a_posteriori.APosteriori,
    "ola": ola.OLA,
    "knora_u": knora_u.KNORAU,
    "des_p": des_p.DESP,
}

METHODS: list[type[Method]] = [spec_of(estimator, kind) for kind, estimator in ESTIMATORS.items()]
