"""Giving a checkpoint a second look."""

from dataclasses import asdict
from pathlib import Path

from mmengine import Config

from tcsn_yolo.data.prepared import PreparedSet
from tcsn_yolo.engine.checkpoints import SECOND_LOOK, read_checkpoint, write_checkpoint
from tcsn_yolo.experiments.candidates import collect
from tcsn_yolo.experiments.fitting import fit_second_look
from tcsn_yolo.files import claim
from tcsn_yolo.inference.second_look import SecondLook


def retrain(cfg: Config, checkpoint: str, prepared: PreparedSet, out: Path) -> None:
    """Fits it to the network's boxes on the train and val splits, from the one that the checkpoint has."""
    claim([out], "--out")
    start = SecondLook.from_data(read_checkpoint(checkpoint)["meta"].get(SECOND_LOOK))
    parts = (collect(cfg, checkpoint, prepared, split) for split in ("train", "val"))
    examples = [example for part in parts for example in part.examples()]
    attach(checkpoint, fit_second_look(examples, start), out)
    true = sum(example.is_smoke for example in examples)
    print(f"Fitted the second look to {true} true boxes and {len(examples) - true} false ones. Saved {out}")


def attach(checkpoint: str | Path, second_look: SecondLook, out: Path) -> None:
    stored = read_checkpoint(checkpoint)
    meta = {**stored["meta"], SECOND_LOOK: asdict(second_look)}
    write_checkpoint(out, {"meta": meta, "state_dict": stored["state_dict"]})
