"""Generated cameras, and a stand-in model that finds red patches, for tests of everything around a model."""

import cv2
import numpy as np

from tcsn_yolo.data.frames import Frame, write_frames
from tcsn_yolo.data.prepared import SPLITS, Box, LabelledImage, Part, PreparedSet
from tcsn_yolo.inference.detector import Detector
from tcsn_yolo.inference.model_info import ModelInfo
from tcsn_yolo.synthetic.landscapes import make_landscape

START = 1_560_000_000
PATCH = (40, 40, 60, 56)
RED = (0, 0, 255)


def view(camera=0, moment=0, patch=None, size=(128, 96), colour=RED):
    """A camera's landscape with fresh noise, and perhaps a patch."""
    pixels, _ = make_landscape(np.random.default_rng(camera), size[1], size[0])
    noise = np.random.default_rng([camera, moment]).normal(0, 4, pixels.shape)
    pixels = (pixels + noise).clip(0, 255).astype(np.uint8)
    if patch:
        pixels[patch[1] : patch[3], patch[0] : patch[2]] = colour
    return pixels


def jpeg(pixels):
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 98])[1].tobytes()


def write_camera(folder, patches, camera=0, colour=RED, ignition=0):
    """A frame a minute under FIgLib's names, with a patch or None for each."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{START + 60 * n}_{60 * (n - ignition):+06}.jpg" for n in range(len(patches))]
    for moment, (path, patch) in enumerate(zip(paths, patches, strict=True)):
        path.write_bytes(jpeg(view(camera, moment, patch, colour=colour)))
    return paths


def write_sequence_set(root, colour=RED):
    """In each part, a camera with five clear frames, then PATCH in one unlabelled and six labelled ones."""
    prepared, rows = PreparedSet(root), []
    labels = ["clear"] * 5 + ["unlabelled"] + ["smoke"] * 6
    for camera, split in enumerate(SPLITS):
        patches = [None if label == "clear" else PATCH for label in labels]
        paths = write_camera(prepared.image_dir / split, patches, camera, colour, ignition=5)
        files = [f"{split}/{path.name}" for path in paths]
        rows += [
            Frame(
                file=file,
                sequence=f"{split} fire",
                camera=f"camera{camera}",
                unix_time=START + 60 * n,
                offset_s=60 * (n - 5),
                label=label,
                split=split,
            )
            for n, (file, label) in enumerate(zip(files, labels, strict=True))
        ]
        images = tuple(LabelledImage(file, 128, 96, (Box("smoke", *PATCH),)) for file in files[6:])
        prepared.write(split, Part(("smoke",), images))
    write_frames(prepared.frames_file, rows)
    return root


def find_red(pixels, content, lowest=0):
    is_red = (pixels[..., 2] > 190) & (pixels[..., :2].max(-1) < 80)
    x, y, width, height = cv2.connectedComponentsWithStats(is_red.astype(np.uint8))[2][1:, :4].T
    return np.stack([x, y, x + width, y + height], 1).astype(np.float32), np.full(
        (len(x), 1), 0.9, np.float32
    )


def red_detector(engine=find_red, history=False, size=128, **options):
    info = ModelInfo(
        classes=("smoke",),
        size=size,
        history=history,
        min_score=0.25,
        nms_iou=0.5,
        most_detections=100,
        licence="",
    )
    return Detector(info, engine, **options)
