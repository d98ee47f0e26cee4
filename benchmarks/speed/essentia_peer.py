"""Essentia with MusiCNN, for compare.py. Usage: essentia_peer.py MSD_musicnn.pb TRACK...

Prints wall and CPU seconds for loading and for the network. Start-up and a first track are not counted.
"""

import json
import sys
import time

import essentia
from essentia.standard import MonoLoader, TensorflowPredictMusiCNN

essentia.log.warningActive = False
graph, *tracks = sys.argv[1:]
network = TensorflowPredictMusiCNN(graphFilename=graph, patchHopSize=187)
totals = {"load_s": 0.0, "load_cpu_s": 0.0, "network_s": 0.0, "network_cpu_s": 0.0}


def timed(stage, function, *arguments):
    wall, cpu = time.perf_counter(), time.process_time()
    result = function(*arguments)
    totals[f"{stage}_s"] += time.perf_counter() - wall
    totals[f"{stage}_cpu_s"] += time.process_time() - cpu
    return result


def load(path):
    return MonoLoader(filename=path, sampleRate=16_000, resampleQuality=4)()


network(load(tracks[0]))
for track in tracks:
    timed("network", network, timed("load", load, track)).mean(axis=0)
print(json.dumps({name: seconds / len(tracks) for name, seconds in totals.items()}))
