"""Retrains all that the package ships as smoke_n. A run that was cut off continues.

python tools/ship_weights.py DATA
"""

import argparse
from pathlib import Path

from tcsn_yolo.alarms.evidence import THRESHOLD
from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.engine.checkpoints import BEST, read_checkpoint, write_checkpoint
from tcsn_yolo.engine.config import load_config
from tcsn_yolo.experiments.cross_validation import CrossValidation
from tcsn_yolo.experiments.second_look import attach
from tcsn_yolo.export.encoder import write_encoder
from tcsn_yolo.export.exporting import export
from tcsn_yolo.files import WORK_ROOT
from tcsn_yolo.inference import shipped

LICENCE = (
    "CC BY-NC-SA 4.0. Trained on images of HPWREN, University of California San Diego, "
    "with boxes by AI For Mankind and Pyronear, and masks from SMOKE5K."
)
EPOCHS = 48


def main(data: Path, folder: Path) -> None:
    # Users' second looks are fitted to this very file.
    if not shipped.ENCODER.exists():
        write_encoder(shipped.ENCODER)
    validation = CrossValidation(shipped.CONFIG, PreparedSet(data), folder)
    final = validation.training("final", validation.data, "--with-val", f"--epochs={EPOCHS}")
    second_look = validation.run(THRESHOLD, jobs=2, also=[final])
    attach(final.folder / BEST, second_look, whole := folder / shipped.CHECKPOINT.name)

    checkpoint = read_checkpoint(whole)
    checkpoint["meta"]["licence"] = LICENCE
    # A path on the machine that trained it means nothing elsewhere.
    del checkpoint["meta"]["trained_on"]
    write_checkpoint(shipped.CHECKPOINT, checkpoint)
    shipped.EXPORT.unlink(missing_ok=True)
    export(load_config(shipped.CONFIG), shipped.CHECKPOINT, shipped.EXPORT, data=data)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work-dir", type=Path, default=WORK_ROOT / shipped.NAME)
    arguments = parser.parse_args()
    main(arguments.data, arguments.work_dir)
