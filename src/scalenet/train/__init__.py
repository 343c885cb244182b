"""The training loop, its sources of batches, and metrics."""
