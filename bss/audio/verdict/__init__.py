"""The blind verdict on a separation: for each track, along the recording, and as a whole."""
