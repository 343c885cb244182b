"""The default model: screen the scales, train base models that suit them, and stack those."""
