"""Put two talkers in a room, record them with two microphones, and pull them apart."""

import numpy as np
import soundfile

from bss import audio, metrics
from bss.report import plot_sources

talkers, rate = audio.demo_talkers()
room = audio.room_responses(2, 2, rate, rt60=0.3)
party = audio.mix(talkers[:, :2], room, noise_db=-60)
soundfile.write("party.wav", party.x, rate)

result = audio.separate(party.x, rate)
print(f"Model: {result.model}; window: {result.window} s; blind verdict: {result.quality}")

for name, signals in ("Before", party.x), ("After", result.sources):
    scores = metrics.bss_eval(signals, party.references)
    print(f"{name}: SIR {scores.sir.mean():.1f} dB, SDR {scores.sdr.mean():.1f} dB")

for number, source in enumerate(result.sources.T, start=1):
    soundfile.write(f"talker_{number}.wav", source, rate)

traces = {"microphone 1": party.x[:, 0]}
for talker, output in enumerate(metrics.match(result.sources, party.references)):
    traces[f"talker {talker + 1}, separated"] = result.sources[:, output]
    traces[f"talker {talker + 1}, alone"] = party.references[:, talker]
plot_sources(np.column_stack(list(traces.values())), rate, list(traces)).savefig("party.png")
print("Wrote party.wav, talker_1.wav, talker_2.wav and party.png")
