"""What kbnufft.finufft and kbnufft.cufinufft are made of."""

VERSION = "2.6.0"
"""Of the interface that they offer."""
