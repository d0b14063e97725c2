"""Diagonal Gaussian mixtures."""
