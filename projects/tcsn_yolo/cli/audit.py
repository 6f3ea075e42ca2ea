"""Count the validation and test images whose view is also in training."""

import argparse
from pathlib import Path

LEAK_STATUS = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DIR", help="the prepared set that is trained on")
    parser.add_argument(
        "other",
        type=Path,
        nargs="?",
        metavar="OTHER",
        help="another set, whose every split is compared instead",
    )
    parser.add_argument("--list", action="store_true", help="name those images, and the shared cameras")
    parser.epilog = f"The exit status is {LEAK_STATUS} if there is a leak."


def run(args: argparse.Namespace) -> int:
    from tcsn_yolo.data.prepared import SPLITS, PreparedSet
    from tcsn_yolo.data.text import printable
    from tcsn_yolo.errors import UserError
    from tcsn_yolo.preparation.audit import LEAK_WARNING, audit

    training, other = PreparedSet(args.data), PreparedSet(args.other or args.data)
    is_same = training.root.resolve() == other.root.resolve()
    if not training.read("train").images:
        raise UserError(f"The training split of {args.data} is empty. Name the set that is trained on first.")
    overlaps = [item for item in audit(training, other, SPLITS[1:] if is_same else SPLITS) if item.images]
    if not overlaps:
        raise UserError(f"{other.root} has no annotated images to compare with the training split.")
    for overlap in overlaps:
        print(overlap)
        if args.list:
            for name in (*(f"camera {camera}" for camera in overlap.cameras), *overlap.twins):
                print(f"    {printable(name)}")
    if not any(overlap.leaks for overlap in overlaps):
        print("Passed: no view is shared with training.")
        return 0
    remedy = (
        f"{other.root} --split camera" if is_same else f"{other.root} --exclude-cameras-of {training.root}"
    )
    print(LEAK_WARNING)
    print(f"To remove it:  tcsn-yolo prepare {remedy} --out NEW_DIR")
    return LEAK_STATUS
