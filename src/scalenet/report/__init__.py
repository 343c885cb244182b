"""Results as terminal tables, Markdown, plots and HTML."""
