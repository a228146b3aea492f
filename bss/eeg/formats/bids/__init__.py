"""Studies in BIDS (Pernet et al. 2019): their recordings, their sidecars, and our derivative.

Samples are read and written as in any other file. MNE-BIDS (Appelhoff et al. 2019) says what the
sidecars mean.
"""
