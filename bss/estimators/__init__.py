"""scikit-learn estimators: each validates, calls `bss.separation`, and stores the result."""
