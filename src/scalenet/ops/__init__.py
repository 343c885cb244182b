"""How to multiply by a fixed matrix. Knows no model."""
