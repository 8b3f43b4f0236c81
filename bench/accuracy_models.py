"""The accuracy benchmark's models. Each fits, and returns a function that predicts means or class
probabilities, and one that counts its terms."""

import time
from collections.abc import Callable

import numpy as np
import pandas as pd

from cwboost import CWBoostClassifier, CWBoostRegressor

Fitted = tuple[Callable[[pd.DataFrame], np.ndarray], Callable[[], int | None]]
OFFSET = "log_exposure"
CLASSES = ("binary", "multiclass")
EBM_SECONDS = 600


def split_offset(X: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray | None]:
    return (X.drop(columns=OFFSET), X[OFFSET].to_numpy()) if OFFSET in X else (X, None)


def cwboost(X: pd.DataFrame, y: np.ndarray, task: str, **options) -> Fitted:
    if task in CLASSES:
        model = CWBoostClassifier(**options).fit(X, y)
    else:
        loss = "poisson" if task == "count" else "quadratic"
        model = CWBoostRegressor(loss, offset=OFFSET if OFFSET in X else None, **options).fit(X, y)
    predict = model.predict_proba if task in CLASSES else model.predict
    return predict, lambda: len(model.model_.get_feature_importance())


def ebm(X: pd.DataFrame, y: np.ndarray, task: str, **options) -> Fitted:
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    if task in CLASSES:
        classifier = ExplainableBoostingClassifier(**options).fit(X, y)
        return classifier.predict_proba, lambda: len(classifier.term_names_)
    features, offset = split_offset(X)
    model = ExplainableBoostingRegressor(
        objective="poisson_deviance" if task == "count" else "rmse", **options
    )
    model.fit(features, y, init_score=offset)
    return lambda new: model.predict(*split_offset(new)), lambda: len(model.term_names_)


def ebm_ends_in_time(X: pd.DataFrame, y: np.ndarray, task: str) -> bool:
    """Whether one of EBM's 14 bags ends within its share of the time."""
    deadline = time.process_time() + EBM_SECONDS / 14
    ebm(X, y, task, outer_bags=1, n_jobs=1, callback=lambda *_: time.process_time() > deadline)
    return time.process_time() < deadline


def lightgbm(X: pd.DataFrame, y: np.ndarray, task: str, folds: bool = True) -> Fitted:
    """Five folds, stopped early on their mean held-out loss, then averaged; or its defaults."""
    import lightgbm as lgb

    def plain_names(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.set_axis([f"x{j}" for j in range(frame.shape[1])], axis=1)

    settings = {"objective": "poisson" if task == "count" else task, "verbose": -1}
    if task == "multiclass":
        settings["num_class"] = int(y.max()) + 1
    features, offset = split_offset(X)
    if offset is not None:
        level = np.log(y.sum() / np.exp(offset).sum())
        offset = offset + level
    rows = lgb.Dataset(plain_names(features), y, init_score=offset)
    if folds:
        stop = [lgb.early_stopping(50, verbose=False)]
        model = lgb.cv(
            settings,
            rows,
            5000,
            nfold=5,
            stratified=task in CLASSES,
            callbacks=stop,
            return_cvbooster=True,
        )["cvbooster"]
    else:
        model = lgb.train(settings, rows)

    def predict(new: pd.DataFrame) -> np.ndarray:
        features, offset = split_offset(new)
        means = model.predict(plain_names(features))
        means = np.mean(means, axis=0) if folds else means
        return means if offset is None else means * np.exp(offset + level)

    return predict, lambda: None


MODELS = {
    "cwboost": cwboost,
    "ebm": ebm,
    "lightgbm": lightgbm,
    "lightgbm-defaults": lambda *data: lightgbm(*data, folds=False),
}
