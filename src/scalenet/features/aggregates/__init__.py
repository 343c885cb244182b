"""Features from a graph's logs: for each node, aggregates of its events up to a time."""
