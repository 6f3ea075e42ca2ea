"""Ships a model from a finished checkpoint, or retrains it first. A run that was cut off continues.

python tools/ship_weights.py DATA [--model tcsn_n] [--checkpoint FILE]
"""

import argparse
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from tcsn_yolo.alarms.evidence import THRESHOLD
from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.engine import carried
from tcsn_yolo.engine.checkpoints import BEST, CARRIED, SECOND_LOOK, read_checkpoint, write_checkpoint
from tcsn_yolo.engine.config import load_config
from tcsn_yolo.errors import UserError
from tcsn_yolo.experiments.cross_validation import CrossValidation
from tcsn_yolo.experiments.runs import Run, finish_runs, make_slots
from tcsn_yolo.experiments.second_look import attach
from tcsn_yolo.export.encoder import write_encoder
from tcsn_yolo.export.exporting import export
from tcsn_yolo.export.graph import Graph
from tcsn_yolo.files import WORK_ROOT
from tcsn_yolo.inference import shipped

LICENCE = (
    "CC BY-NC-SA 4.0. Trained on images of HPWREN, University of California San Diego, "
    "with boxes by AI For Mankind and Pyronear, and masks from SMOKE5K."
)
TEMPORAL = "smoke_n"
TEMPORAL_EPOCHS = 48
FINISHING = "tcsn_yolo_n_finishing"
# The others, such as the path of the training set, mean nothing on another machine.
KEPT = ("epoch", "iter", "seed", "dataset_meta", "image_size", "recipe", SECOND_LOOK)


def retrain_temporal(config: str, data: Path, folder: Path) -> Path:
    # Users' second looks are fitted to this very file.
    if not shipped.ENCODER.exists():
        write_encoder(shipped.ENCODER)
    validation = CrossValidation(config, PreparedSet(data), folder)
    final = validation.training("final", validation.data, "--with-val", f"--epochs={TEMPORAL_EPOCHS}")
    second_look = validation.run(THRESHOLD, jobs=2, also=[final])
    attach(final.folder / BEST, second_look, whole := folder / "whole.pth")
    return whole


def retrain(config: str, data: Path, folder: Path) -> Path:
    finishing = FINISHING, "--cfg-options", f"load_from={folder / BEST}"
    for place, arguments in ((folder, (config,)), (folder / "finishing", finishing)):
        run = Run(place, arguments, ("--with-val",), {"config": arguments[0]})
        if failures := finish_runs([run], data, [], make_slots(1)):
            raise UserError("\n".join(failures))
    return run.folder / BEST


def ship(source: Path, config: str, data: Path, target: shipped.Model, half: bool) -> None:
    """Both files are made and checked before either is replaced. `half` stores filters in 16 bits."""
    stored, cfg = read_checkpoint(source), load_config(config)
    # This checks that the weights fit, and writes their classes and size into the config.
    Graph(cfg, source)
    meta = {key: value for key, value in stored["meta"].items() if key in KEPT}
    meta |= {"licence": LICENCE, CARRIED: carried.to_data(cfg)}
    weights = {
        name: (tensor.half() if half and tensor.dim() > 1 else tensor).contiguous()
        for name, tensor in stored["state_dict"].items()
    }
    with TemporaryDirectory() as folder:
        checkpoint, onnx = (Path(folder, path.name) for path in (target.checkpoint, target.export))
        write_checkpoint(checkpoint, {"meta": meta, "state_dict": weights})
        export(carried.config_for(checkpoint), checkpoint, onnx, data=data, half=half)
        for made, path in ((checkpoint, target.checkpoint), (onnx, target.export)):
            shutil.copyfile(made, path)
            print(f"Shipped {path}: {path.stat().st_size / 1e6:.1f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the prepared set to train on, and to check the export on")
    parser.add_argument("--model", choices=shipped.MODELS, default=shipped.NAME)
    parser.add_argument("--checkpoint", type=Path, help="ship this, and train nothing")
    parser.add_argument("--config", help="default: the model's own")
    parser.add_argument("--work-dir", type=Path, help="default: work_dirs/ship_MODEL")
    args = parser.parse_args()
    model, is_temporal = shipped.MODELS[args.model], args.model == TEMPORAL
    config, folder = args.config or model.config, args.work_dir or WORK_ROOT / f"ship_{args.model}"
    source = args.checkpoint or (retrain_temporal if is_temporal else retrain)(config, args.data, folder)
    # The paper's network has twice the parameters, and both its files must fit in 15 MB.
    ship(source, config, args.data, model, half=not is_temporal)


if __name__ == "__main__":
    main()
