"""Results as terminal tables and Markdown."""
