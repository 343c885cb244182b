"""Fitted column encoders and structural features."""
