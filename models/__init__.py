"""Ordinal classifiers and dynamic selection, as scikit-learn estimators."""

from models.ordinal.binarizer import FHLabelBinarizer
from models.ordinal.continuation import ContinuationRatio
from models.ordinal.frank_hall import (
    FrankAndHallClassifier,
    FrankAndHallMonotoneClassifier,
    FrankAndHallTreeClassifier,
)
from models.ordinal.linear import AllThreshold, ImmediateThreshold, ProportionalOdds
from models.ordinal.qtree import QTree
from models.ordinal.regression import ThresholdRegression
from models.selection.a_posteriori import APosteriori
from models.selection.a_priori import APriori
from models.selection.des_clustering import DESClustering
from models.selection.des_kl import DESKL
from models.selection.des_knn import DESKNN
from models.selection.des_mi import DESMI
from models.selection.des_p import DESP
from models.selection.exponential import Exponential
from models.selection.knop import KNOP
from models.selection.knora_e import KNORAE
from models.selection.knora_u import KNORAU
from models.selection.lca import LCA
from models.selection.logarithmic import Logarithmic
from models.selection.mcb import MCB
from models.selection.meta_des import METADES
from models.selection.minimum_difference import MinimumDifference
from models.selection.mla import MLA
from models.selection.ola import OLA
from models.selection.ordinal_estimator import OrdinalSelection
from models.selection.rank import Rank
from models.selection.rrc import RRC
from models.selection.single_best import SingleBest
from models.selection.stacked import StackedClassifier
from models.selection.static_selection import StaticSelection

__all__ = [
    "DESKL",
    "DESKNN",
    "DESMI",
    "DESP",
    "KNOP",
    "KNORAE",
    "KNORAU",
    "LCA",
    "MCB",
    "METADES",
    "MLA",
    "OLA",
    "RRC",
    "APosteriori",
    "APriori",
    "AllThreshold",
    "ContinuationRatio",
    "DESClustering",
    "Exponential",
    "FHLabelBinarizer",
    "FrankAndHallClassifier",
    "FrankAndHallMonotoneClassifier",
    "FrankAndHallTreeClassifier",
    "ImmediateThreshold",
    "Logarithmic",
    "MinimumDifference",
    "OrdinalSelection",
    "ProportionalOdds",
    "QTree",
    "Rank",
    "SingleBest",
    "StackedClassifier",
    "StaticSelection",
    "ThresholdRegression",
]
