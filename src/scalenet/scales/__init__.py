"""Which matrix: scale expressions and their normalisation, in SciPy."""
