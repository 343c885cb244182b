"""Tables, graph formats and named datasets."""
