"""Why a model predicts what it does for one node, or one graph."""
