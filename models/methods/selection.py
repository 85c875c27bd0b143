"""The dynamic-selection methods, as a request names them."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from models.frozen import Block
from models.methods.base import Method
from models.methods.pooled import Pooled
from models.predictor import Predictor
from models.selection import a_posteriori
from models.selection.dsel import Dsel
from models.selection.estimator import check_region
from models.selection.rules import Fallback, Scheme


class Dynamic(Pooled):
    estimator: ClassVar[Any]

    k: int = Field(7, ge=1, le=1000, description="The size of the region of competence.")
    dfp: bool = Field(False, description="Frienemy pruning.")
    with_ih: bool = Field(False, description="Let the neighbours answer easy rows.")
    safe_k: int | None = Field(None, ge=1, le=1000, description="Their region. Default: k.")
    ih_rate: float = Field(0.3, ge=0, le=1, description="Rows less hard than this are easy.")

    def check_dsel(self, rows: int) -> None:
        check_region(rows, k=self.k, safe_k=self.safe_k)

    def assemble(self, pool: Block, dsel: Dsel, seed: int) -> Predictor:
        estimator = self.estimator()
        names = {name.lower(): name for name in estimator.get_params()}
        estimator.set_params(**{names[name]: value for name, value in self if name in names})
        model: Predictor = estimator.assemble(pool, dsel, seed)
        return model


class APosteriori(Dynamic):
    """Selects the member whose probability for its own answer was best placed nearby."""

    estimator = a_posteriori.APosteriori

    kind: Literal["a_posteriori"] = "a_posteriori"
    selection_method: Scheme = "diff"
    diff_thresh: float = Field(0.1, ge=0, le=1)
    diff_fallback: Fallback = "vote"
    formula: a_posteriori.Formula = "giacinto"


METHODS: list[type[Method]] = [APosteriori]
