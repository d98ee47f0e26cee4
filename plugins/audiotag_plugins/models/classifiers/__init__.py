"""The classifiers: `logistic`, `svm` and `passthrough`."""
