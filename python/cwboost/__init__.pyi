from . import datasets as datasets
from .api.compboost import Compboost as Compboost
from .api.estimators.classifier import CWBoostClassifier as CWBoostClassifier
from .api.estimators.compboost_regressor import CompboostRegressor as CompboostRegressor
from .api.estimators.distribution import (
    CWBoostDistributionRegressor as CWBoostDistributionRegressor,
)
from .api.estimators.regressor import CWBoostRegressor as CWBoostRegressor
from .api.estimators.survival import CWBoostSurvival as CWBoostSurvival
from .api.files import load as load
from .api.model import Model as Model
from .api.multitarget.metrics import arrmse as arrmse
from .api.multitarget.models import EnsembleRegressorChain as EnsembleRegressorChain
from .api.multitarget.models import MultiTargetRegressor as MultiTargetRegressor
from .api.multitarget.models import RegressorChain as RegressorChain
from .api.multitarget.models import StackedRegressor as StackedRegressor
from .api.quickstart import boost_components as boost_components
from .api.quickstart import boost_linear as boost_linear
from .api.quickstart import boost_splines as boost_splines
from .base.checks import DataWarning as DataWarning
from .fitting.greedy.loggers import LoggerInbagRisk as LoggerInbagRisk
from .fitting.greedy.loggers import LoggerIteration as LoggerIteration
from .fitting.greedy.loggers import LoggerOobRisk as LoggerOobRisk
from .fitting.greedy.loggers import LoggerTime as LoggerTime
from .fitting.greedy.optimizers import OptimizerAGBM as OptimizerAGBM
from .fitting.greedy.optimizers import OptimizerCoordinateDescent as OptimizerCoordinateDescent
from .fitting.greedy.optimizers import OptimizerHybrid as OptimizerHybrid
from .learners.categorical import BaselearnerCategorical as BaselearnerCategorical
from .learners.compiled import BaselearnerCompiled as BaselearnerCompiled
from .learners.custom import BaselearnerCustom as BaselearnerCustom
from .learners.design import BaselearnerDesign as BaselearnerDesign
from .learners.functional import BaselearnerFunctional as BaselearnerFunctional
from .learners.polynomial import BaselearnerPolynomial as BaselearnerPolynomial
from .learners.spline import BaselearnerPSpline as BaselearnerPSpline
from .learners.tensor import BaselearnerTensor as BaselearnerTensor
from .losses.classification import LossBinomial as LossBinomial
from .losses.classification import LossMultinomial as LossMultinomial
from .losses.compiled import LossCompiled as LossCompiled
from .losses.custom import LossCustom as LossCustom
from .losses.functional import LossFunctional as LossFunctional
from .losses.ordinal import LossOrdinal as LossOrdinal
from .losses.positive import LossGamma as LossGamma
from .losses.positive import LossNegativeBinomial as LossNegativeBinomial
from .losses.positive import LossPoisson as LossPoisson
from .losses.positive import LossTweedie as LossTweedie
from .losses.residual import LossAbsolute as LossAbsolute
from .losses.residual import LossExpectile as LossExpectile
from .losses.residual import LossHuber as LossHuber
from .losses.residual import LossQuadratic as LossQuadratic
from .losses.residual import LossQuantile as LossQuantile
from .losses.survival import LossAFT as LossAFT
from .losses.survival import LossCox as LossCox

__version__: str
