"""What only reproduces the two papers: H008-b, imbalance, and the bundled studies."""
