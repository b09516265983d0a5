"""Recovers a melody from a recording that is drowned in noise and hum. Takes a few seconds.

Each step spends its time differently: in ufuncs, the FFT, sorting, BLAS, and plain Python.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Floats = NDArray[np.float64]

RATE = 8192  # samples a second
NOTE_LENGTH = 4096  # samples
WINDOW = 1024
HOP = 128
PITCHES = [220 * 2 ** (semitone / 12) for semitone in range(24)]


def play(pitch: float, length: int) -> Floats:
    """One plucked note: six harmonics that fade."""
    time = np.arange(length) / RATE
    harmonics = np.arange(1, 7)[:, np.newaxis]
    waves = np.sin(2 * np.pi * pitch * harmonics * time) * np.exp(-harmonics * time / 2) / harmonics
    return np.asarray(waves.sum(axis=0))


def record(melody: list[int], random: np.random.Generator) -> Floats:
    music = np.concatenate([play(PITCHES[note], NOTE_LENGTH) for note in melody])
    hum = 2 * np.sin(2 * np.pi * 300 * np.arange(len(music)) / RATE)
    return np.asarray(music + hum + random.normal(scale=3, size=len(music)))


def spectrogram(sound: Floats) -> Floats:
    """A row for each moment, a column for each frequency."""
    windows = sliding_window_view(sound, WINDOW)[::HOP]
    return np.asarray(np.abs(np.fft.rfft(windows * np.hanning(WINDOW))))


def remove_background(spectrum: Floats) -> Floats:
    """What a frequency holds most of the time is not music."""
    median = np.sort(spectrum, axis=0)[len(spectrum) // 2]
    return np.asarray(np.maximum(spectrum - median, 1e-9))


def separate_notes(spectrum: Floats, rounds: int) -> Floats:
    """How loud each pitch is at each moment, by non-negative matrix factorisation."""
    timbres = np.vstack([spectrogram(play(pitch, WINDOW)) for pitch in PITCHES])
    loudness = np.ones((len(spectrum), len(PITCHES)))
    for _ in range(rounds):
        loudness *= (spectrum @ timbres.T) / (loudness @ (timbres @ timbres.T))
    return np.asarray(loudness / loudness.sum(axis=1, keepdims=True))


def best_predecessor(scores: list[float], note: int, change_cost: float) -> tuple[float, int]:
    return max((score - change_cost * (previous != note), previous) for previous, score in enumerate(scores))


def follow_melody(loudness: Floats, change_cost: float) -> list[int]:
    """The likeliest note at each moment, by Viterbi's algorithm."""
    scores = [0.0] * len(PITCHES)
    trail = []
    for moment in loudness.tolist():
        choices = [best_predecessor(scores, note, change_cost) for note in range(len(PITCHES))]
        scores = [score + heard for (score, _), heard in zip(choices, moment, strict=True)]
        trail.append([previous for _, previous in choices])
    path = [scores.index(max(scores))]
    for predecessors in reversed(trail[1:]):
        path.append(predecessors[path[-1]])
    return path[::-1]


def main() -> None:
    random = np.random.default_rng(seed=1)
    melody = random.integers(len(PITCHES), size=500).tolist()
    spectrum = remove_background(spectrogram(record(melody, random)))
    path = follow_melody(separate_notes(spectrum, rounds=40), change_cost=1.0)
    heard = path[(NOTE_LENGTH - WINDOW) // HOP // 2 :: NOTE_LENGTH // HOP]
    right = sum(a == b for a, b in zip(melody, heard, strict=True))
    print(f"Recovered {right} of {len(melody)} notes.")


if __name__ == "__main__":
    main()
