"""Makes a copy of a set with other cameras in its val part, for choosing recipes. The test part stays.

python benchmarks/rotate_cameras.py hpwren hpwren-rotated wc-e rm-w pi-s
"""

import argparse
from dataclasses import replace
from pathlib import Path

from tcsn_yolo.data.frames import read_frames, write_frames
from tcsn_yolo.data.prepared import SPLITS, Part, PreparedSet
from tcsn_yolo.files import atomic_path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("cameras", nargs="+", help="the cameras of the new val part")
    args = parser.parse_args()
    source = PreparedSet(args.source)
    frames = [
        frame
        if frame.split == "test"
        else replace(frame, split="val" if frame.camera in args.cameras else "train")
        for frame in read_frames(source.frames_file)
    ]
    split_of = {frame.file: frame.split for frame in frames}
    parts = [source.read(split) for split in SPLITS]
    with atomic_path(args.out) as partial:
        rotated = PreparedSet(partial)
        for split in SPLITS:
            images = tuple(image for part in parts for image in part.images if split_of[image.file] == split)
            rotated.write(split, Part(parts[0].classes, images))
        write_frames(rotated.frames_file, frames)
        rotated.image_dir.symlink_to(source.image_dir.resolve())


if __name__ == "__main__":
    main()
