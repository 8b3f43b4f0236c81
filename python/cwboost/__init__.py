"""Component-wise gradient boosting on a C++ engine."""

import lazy_loader

__version__ = "0.2.0"

# The names stand in __init__.pyi. Each is imported when first used, so that a script that needs
# no scikit-learn or matplotlib does not wait for them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
