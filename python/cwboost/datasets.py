"""Simulated data for examples."""

import numpy as np
import pandas as pd

_COUNTRY_EFFECTS = {
    "Austria": 3.0,
    "Czechia": 1.0,
    "Germany": 4.0,
    "Poland": 0.0,
    "Seychelles": 5.5,
}


def make_mulled_wine(
    n_customers: int = 200, n_apps: int = 200, random_state: int | None = 0
) -> pd.DataFrame:
    """Simulate how much mulled wine the customers of a Christmas market drink.

    Only `country`, `gender` and `age` matter. `weight`, `height` and `app_usage1` … do not.

    Returns
    -------
    pandas.DataFrame
        The features, and two targets: `mw_consumption` in litres and `mw_consumption_cups`.

    Examples
    --------
    >>> make_mulled_wine().shape
    (200, 207)
    """
    rng = np.random.default_rng(random_state)
    gender = rng.choice(["f", "m"], n_customers)
    country = rng.choice(list(_COUNTRY_EFFECTS), n_customers)
    age = rng.integers(18, 81, n_customers)
    by_age = 4 * np.exp(-(((age - 24) / 8) ** 2)) + 2.5 * np.exp(-(((age - 66) / 10) ** 2))
    mean = (
        2
        + pd.Series(country).map(_COUNTRY_EFFECTS).to_numpy(float)
        + 1.8 * (gender == "m")
        + by_age
    )
    litres = np.maximum(mean + rng.normal(0, 0.7, n_customers), 0).round(1)
    customers = {
        "mw_consumption": litres,
        "mw_consumption_cups": np.round(litres / 0.3).astype(int),
        "gender": gender,
        "country": country,
        "age": age,
        "weight": rng.normal(78, 13, n_customers),
        "height": rng.normal(173, 9, n_customers),
    }
    apps = {f"app_usage{j + 1}": rng.random(n_customers) for j in range(n_apps)}
    return pd.DataFrame(customers | apps)
