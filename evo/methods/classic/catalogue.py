"""The classic methods."""

from evo.methods.classic.ensembles import RandomForest, Xgboost
from evo.methods.classic.linear import Logistic, Svm
from evo.methods.classic.mlp import Mlp
from evo.methods.classic.tuned import Tuned

LOGISTIC = Tuned("logistic", Logistic(), "logistic")
SVM = Tuned("svm", Svm(), "svm")
FOREST = Tuned("forest", RandomForest(), "forest")
XGBOOST = Tuned("xgboost", Xgboost(), "xgboost")
MLP = Tuned("mlp", Mlp(), "mlp")
