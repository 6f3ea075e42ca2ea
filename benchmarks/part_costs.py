"""What the paper's four parts cost at size nano: TCSN-YOLO's time over YOLOv8's, on the same real frames."""

import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from timing import Verdict, call, in_turn, print_table, ratios, seconds_of, spread

MOST = 1.05
_STEP = "Training step"
_BATCH, _STEPS, _FRAMES = 16, 15, 41


def _tasks(name: str, data: Path, folder: Path) -> dict[str, Callable[[], object]]:
    import torch

    from tcsn_yolo.api import load
    from tcsn_yolo.engine import config
    from tcsn_yolo.engine.runner import SmokeRunner
    from tcsn_yolo.engine.torch_engine import TorchEngine
    from tcsn_yolo.export import formats
    from tcsn_yolo.export.graph import Graph

    cfg = config.load_config(name, [f"work_dir={folder}", f"train_dataloader.batch_size={_BATCH}"])
    config.set_data(cfg, data)
    runner = SmokeRunner.from_cfg(cfg)
    frames, optimiser = next(iter(runner.train_dataloader)), runner.build_optim_wrapper(cfg.optim_wrapper)
    step = partial(runner.model.train_step, frames, optimiser)
    # With real batch statistics, activations have a trained model's range and do not fade into denormals.
    for module in runner.model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    step()
    runner.save_checkpoint(str(folder), "model.pth", save_optimizer=False)
    graph = Graph(cfg, folder / "model.pth")
    formats.save(formats.to_onnx(graph), folder / "model.onnx", as_openvino=False)
    pixels = frames["inputs"][0].numpy()
    engines = {"torch": TorchEngine(graph, "auto")} | {
        label: load(folder / "model.onnx", engine=label.lower().replace(" ", "")).engine
        for label in ("ONNX Runtime", "OpenVINO")
    }
    return {_STEP: step} | {
        f"Inference, {label}": partial(engine, pixels, pixels.shape[:2]) for label, engine in engines.items()
    }


def time_tasks(data: str) -> dict[str, dict[str, list[float]]]:
    names = "yolov8_n", "tcsn_yolo_n"
    with tempfile.TemporaryDirectory() as scratch:
        tasks = {name: _tasks(name, Path(data), Path(scratch, name)) for name in names}
    times = {}
    for task in tasks[names[0]]:
        contenders = {name: partial(seconds_of, tasks[name][task]) for name in names}
        in_turn(contenders, 1)
        times[task] = in_turn(contenders, _STEPS if task == _STEP else _FRAMES)
    return times


def measure(data: Path) -> Verdict:
    rows, costs = [], {}
    for task, times in call(time_tasks, data=data).items():
        plain, whole = times.values()
        costs[task] = ratios(whole, plain)
        medians = (f"{1000 * statistics.median(seconds):,.0f}" for seconds in (plain, whole))
        rows.append((task, *medians, spread(costs[task], 2)))
    print_table("The paper's parts", ["YOLOv8n, ms", "TCSN-YOLO nano, ms", "Ratio"], rows)
    is_met = statistics.median(costs[_STEP]) <= MOST
    return Verdict(
        "TCSN-YOLO's training step over YOLOv8's", f"≤ {MOST:.2f}x", spread(costs[_STEP], 2), is_met
    )
