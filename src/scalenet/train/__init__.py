"""The training loop and its sources of batches."""
