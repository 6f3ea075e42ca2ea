"""Writes the index from which `tcsn-yolo prepare hpwren` builds its set.

    python tools/index_published.py DATA

DATA holds hpwren/, afm-v1/, smoke5k/ and pyronear/, as the tests marked real_data read them.
"""

import csv
import gzip
import io
import sys
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path, PurePosixPath

from tcsn_yolo.data.frames import Frame
from tcsn_yolo.preparation.published import INDEX, fingerprint

Row = dict[str, str]
COLUMNS = [field.name for field in fields(Frame)]
COLUMNS += ["repository", "image", "image_fingerprint", "labels", "labels_fingerprint"]
# These show fires of the test split from other cameras: Topanga, and probably the Meadow fire.
LEFT_OUT = ("smoke5k-25", "smoke5k-2")


def read_rows(path: Path) -> list[Row]:
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def located(row: Row, repository: str, image: tuple[str, Path], labels: tuple[str, Path]) -> Row:
    """Each file is given by its path in the repository, and its copy here."""
    row = row | {"repository": repository, "image": image[0], "image_fingerprint": fingerprint(image[1])}
    if row["label"] == "smoke":
        row |= {"labels": labels[0], "labels_fingerprint": fingerprint(labels[1])}
    return row


def afm_rows(data: Path) -> Iterator[Row]:
    for row in read_rows(data / "hpwren/frames.csv"):
        name = row["published_name"]
        xml = f"annotations/xmls/{PurePosixPath(name).stem}.xml"
        image = f"input/images/{name}", data / "hpwren/images" / row["file"]
        yield located(row, "afm", image, (f"input/{xml}", data / "afm-v1" / xml))


def smoke5k_rows(folder: Path) -> Iterator[Row]:
    for row in read_rows(folder / "index.csv"):
        sequence = f"smoke5k-{row['scene']}"
        image = row["published_image"], folder / "images" / row["file"]
        mask = row["published_mask"], (folder / "masks" / row["file"]).with_suffix(".png")
        frame = {"file": f"{sequence}/{row['file']}", "sequence": sequence, "label": "smoke"}
        yield located(row | frame, "smoke5k", image, mask)


def pyronear_rows(folder: Path) -> Iterator[Row]:
    for row in read_rows(folder / "index.csv"):
        year, copy = row["sequence"][:4], folder / row["file"]
        text = PurePosixPath(row["published_image"].replace("/images/", "/labels/")).with_suffix(".txt")
        if "labels" not in text.parts:
            text = text.parent / "labels" / text.name
        labels = str(text), copy.with_suffix(".txt")
        yield located(row, f"pyronear-{year}", (row["published_image"], copy), labels)


def main(data: Path) -> None:
    rows = list(afm_rows(data))
    parts = {row["camera"]: row["split"] for row in rows}
    for row in (*smoke5k_rows(data / "smoke5k"), *pyronear_rows(data / "pyronear")):
        part = parts.get(row["camera"], "train")
        if part == "test":
            sys.exit(f"{row['file']} is from a camera of the test split, which must not change.")
        if row["sequence"] not in LEFT_OUT:
            rows.append(row | {"split": part})
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    INDEX.write_bytes(gzip.compress(text.getvalue().encode(), mtime=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
