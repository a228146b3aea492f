"""Whitening, source densities and the separation methods."""
