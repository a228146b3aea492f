"""Put two talkers in a room, record them with two microphones, and pull them apart."""

import soundfile

from bss import audio, metrics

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
print("Wrote party.wav, talker_1.wav and talker_2.wav")
