"""bnpy's side of topic_speed.py, which runs it in bnpy's own Python (3.8 will do)."""

import sys
import time
from types import SimpleNamespace

import bnpy
import numpy as np

CHECKPOINTS_A_PASS = 5


def main() -> None:
    given, taken, topics, alpha, algorithm, batches, passes = sys.argv[1:]
    saved = np.load(given)
    data = bnpy.data.GroupXData(X=saved["frames"].astype(np.float64), doc_range=saved["bounds"])
    trace = {"cpu_s": [], "means": [], "covariances": []}

    def checkpoint(hmodel, iterid=0, isInitial=False, **_):
        if not isInitial and (iterid + 1) % (int(batches) // CHECKPOINTS_A_PASS) == 0:
            posterior = hmodel.obsModel.Post
            trace["cpu_s"].append(time.process_time() - start)
            trace["means"].append(posterior.m.copy())
            trace["covariances"].append(posterior.B / posterior.nu[:, None, None])

    sys.modules["checkpoints"] = SimpleNamespace(onBatchComplete=checkpoint)  # bnpy imports its callbacks
    start = time.process_time()
    bnpy.run(
        data,
        "FiniteTopicModel",
        "Gauss",
        algorithm,
        K=int(topics),
        alpha=float(alpha),
        nBatch=int(batches),
        nLap=int(passes),
        initname="randexamples",
        doSaveToDisk=False,
        customFuncPath="./checkpoints",
    )
    np.savez(taken, **trace)


if __name__ == "__main__":
    main()
