"""scikit-learn estimators for the parts of the published methods that no library has."""
