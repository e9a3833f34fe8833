"""The researcher's commands, each in a fresh process and a scratch store: time and peak memory.

The floor is importing Lightning, Hydra and MLflow.
"""

import os
import tempfile
from contextlib import chdir

from timing import run_python

TINY = "data.count=1000 data.test_count=280 null_profiles=100 trainer.max_epochs=1"
COMMANDS = {
    "--help": "--help",
    "train, 1,000 profiles, new store": f"train model=compact {TINY}",
    "train model=compact, in full": "train model=compact",
    "compare": "compare",
    "evaluate compact, 7,000 profiles": "evaluate compact --count 7000",
    "evaluate compact, 70,000 profiles": "evaluate compact",
    "export resnet16": "export resnet16 model.onnx",
    "reproduce paper1-figure5": "reproduce paper1-figure5",
    "benchmark method=auto data=sequence7": "benchmark method=auto data=sequence7",
}


def main():
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    floor = run_python(["-c", "import pytorch_lightning, dimtrack.tracking.launch"]).seconds
    print(f"| Command | Seconds | × floor ({floor:.1f} s) | Peak MB |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name, line in COMMANDS.items():
            seconds, _, megabytes, _ = run_python(["-m", "dimtrack", *line.split()])
            print(
                f"| {name} | {seconds:.2f} | {seconds / floor:.2f} | {megabytes:.0f} |", flush=True
            )


if __name__ == "__main__":
    main()
