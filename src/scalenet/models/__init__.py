"""Everything that learns from a `View`: networks, simple models and their ensemble."""
