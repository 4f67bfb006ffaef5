"""Has the collector run and threads switch far more often, or hardly ever."""

import gc
import sys

from fuzzvm.worker.experiments import Trial


def start(trial: Trial, up: bool) -> None:
    gc.set_threshold(50 if up else 1_000_000)
    sys.setswitchinterval(1e-5 if up else 0.5)
