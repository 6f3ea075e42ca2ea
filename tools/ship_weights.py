"""Makes a checkpoint of the temporal nano model the package's own, with its export."""

import argparse
from pathlib import Path

from tcsn_yolo.engine.checkpoints import read_checkpoint, write_checkpoint
from tcsn_yolo.engine.config import load_config
from tcsn_yolo.export.exporting import export
from tcsn_yolo.inference import shipped

LICENCE = (
    "CC BY-NC-SA 4.0. Trained on images of HPWREN, University of California San Diego, "
    "with boxes by AI For Mankind."
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    checkpoint = read_checkpoint(source := parser.parse_args().checkpoint)
    export(load_config(shipped.CONFIG), source, shipped.EXPORT, licence=LICENCE)
    # A path on the machine that trained it means nothing elsewhere.
    meta = {key: value for key, value in checkpoint["meta"].items() if key != "trained_on"}
    write_checkpoint(
        shipped.CHECKPOINT, {"meta": {**meta, "licence": LICENCE}, "state_dict": checkpoint["state_dict"]}
    )
    print(f"Saved {shipped.CHECKPOINT}")


if __name__ == "__main__":
    main()
