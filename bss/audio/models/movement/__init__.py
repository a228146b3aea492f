"""People and recorders that move: finding when, refitting, and keeping each person's track."""
