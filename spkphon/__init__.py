"""Text-dependent speaker verification with random digit strings."""

__version__ = "0.3.0"
