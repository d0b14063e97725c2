"""Text-dependent speaker verification with random digit strings."""

__version__ = "0.1.0"
