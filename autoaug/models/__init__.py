"""Encoders and the hardware that runs them. Everything here imports torch."""
