"""Pascal VOC: an XML file for each image."""

from pathlib import Path
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException, ElementTree

from tcsn_yolo.data.prepared import Box
from tcsn_yolo.data.text import LabelError, parse_number, read_bytes
from tcsn_yolo.preparation.folder import Folder
from tcsn_yolo.preparation.formats import Reading
from tcsn_yolo.preparation.records import Finding, Labels

_CORNERS = ("bndbox/xmin", "bndbox/ymin", "bndbox/xmax", "bndbox/ymax")


def read_voc(folder: Folder) -> Reading | None:
    reading = Reading()
    pairs = folder.pair(folder.with_suffix(".xml"))
    paired = {image for images in pairs.values() for image in images}
    for path, images in pairs.items():
        try:
            annotation = _parse(path)
            if annotation.tag != "annotation":
                if not images:
                    continue
                raise LabelError(path, f"its root element is <{annotation.tag}>, not <annotation>")
            boxes, size = _boxes(path, annotation), _size(annotation)
        except LabelError as error:
            folder.findings.add(Finding.UNREADABLE_LABELS, folder.shown(path), error.reason)
            reading.files.add(path)
            reading.faulty.update(images)
            continue
        reading.files.add(path)
        # <filename> goes stale when files are renamed, so the file's own name comes first.
        if len(images) != 1 and (name := _text(annotation, "filename")):
            named = folder.find(name, path, folder.part_of(path))
            images = [image for image in named if image in images or image not in paired] or images
        if image := folder.only(images, folder.shown(path)):
            reading.labels.append(Labels(image, boxes, stated_size=size))
            for box in boxes:
                if box.crowd:
                    folder.findings.add(Finding.DIFFICULT, folder.shown(path))
    return reading if reading.files else None


def read_voc_file(path: Path, image: Path) -> Labels:
    annotation = _parse(path)
    return Labels(image, _boxes(path, annotation), stated_size=_size(annotation))


def _parse(path: Path) -> Element:
    try:
        root = ElementTree.fromstring(read_bytes(path).lstrip())
    except DefusedXmlException:
        raise LabelError(path, "it declares XML entities, which are refused") from None
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise LabelError(path, f"it is not valid XML: {error}") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    return root


def _text(element: Element, name: str) -> str:
    return (element.findtext(name) or "").strip()


def _boxes(path: Path, annotation: Element) -> tuple[Box, ...]:
    boxes = []
    for number, item in enumerate(annotation.iter("object"), 1):
        texts = {name: _text(item, name) for name in ("name", *_CORNERS)}
        if missing := [name for name, text in texts.items() if not text]:
            raise LabelError(path, f"object {number} has no {missing[0]}")
        try:
            x1, y1, x2, y2 = (parse_number(texts[name]) for name in _CORNERS)
        except ValueError as error:
            raise LabelError(path, f"in object {number}, {error}") from None
        # VOC's own scoring counts a difficult object as neither hit nor miss.
        boxes.append(Box(texts["name"], x1, y1, x2, y2, _text(item, "difficult").lower() in ("1", "true")))
    return tuple(boxes)


def _size(annotation: Element) -> tuple[float, float] | None:
    try:
        return parse_number(_text(annotation, "size/width")), parse_number(_text(annotation, "size/height"))
    except ValueError:
        return None
