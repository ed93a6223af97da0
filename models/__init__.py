"""The PyTorch network, its data, training and scoring. Runs from a checkout."""
