"""`CRF`, which stands in for `sklearn_crfsuite.CRF`. It does not need scikit-learn."""

from crftag.sklearn.estimator import CRF

__all__ = ["CRF"]
