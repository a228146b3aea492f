"""The stages around the ICA: mains hum, single electrodes, bursts and bad channels."""
