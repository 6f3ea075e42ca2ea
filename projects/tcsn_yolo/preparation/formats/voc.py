"""Pascal VOC: an XML file for each image."""

from pathlib import Path
from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException, ElementTree

from tcsn_yolo.data.prepared import Box
from tcsn_yolo.data.text import LabelError, parse_number, read_bytes
from tcsn_yolo.preparation.folder import Folder
from tcsn_yolo.preparation.formats import Reading
from tcsn_yolo.preparation.formats.foreign import foreign_format
from tcsn_yolo.preparation.formats.shapes import around_rotated, is_angle, refuse_angle
from tcsn_yolo.preparation.records import Finding, Labels

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_IMAGE_TAGS = {"folder", "filename", "path", "source", "owner", "size", "segmented", "object"}
_OBJECT_TAGS = {"name", "bndbox", "difficult", "pose", "truncated", "occluded", "polygon", "attributes"}


def read_voc(folder: Folder) -> Reading | None:
    reading = Reading()
    pairs = folder.pair(folder.with_suffix(".xml"))
    paired = {image for images in pairs.values() for image in images}
    for path, images in pairs.items():
        try:
            annotation = _parse(path)
            if annotation.tag != "annotation":
                if not images or foreign_format(path):
                    continue
                raise LabelError(path, f"its root element is <{annotation.tag}>, not <annotation>")
            boxes, size = _boxes(path, annotation), _size(path, annotation)
        except LabelError as error:
            folder.findings.add(Finding.UNREADABLE_LABELS, folder.shown(path), error.reason)
            reading.files.add(path)
            reading.faulty.update(images)
            continue
        reading.files.add(path)
        unread = [child.tag for child in annotation if child.tag not in _IMAGE_TAGS and _has_content(child)]
        reading.pass_over(unread, path)
        for item in annotation.iter("object"):
            reading.pass_over((name for name in _other_fields(item) if name != "attributes.rotation"), path)
        # <filename> goes stale when files are renamed, so the file's own name comes first.
        if len(images) != 1 and (name := _text(annotation, "filename")):
            named = folder.find(name, path, folder.part_of(path))
            images = [image for image in named if image in images or image not in paired] or images
        if image := folder.only(images, folder.shown(path)):
            reading.labels.append(Labels(image, boxes, stated_size=size))
            if unread:
                reading.doubts[image] = f"{folder.shown(path)} has <{unread[0]}>, which is not understood"
            for box in boxes:
                if box.crowd:
                    folder.findings.add(Finding.DIFFICULT, folder.shown(path))
    return reading if reading.files else None


def read_voc_file(path: Path, image: Path) -> Labels:
    annotation = _parse(path)
    return Labels(image, _boxes(path, annotation), stated_size=_size(path, annotation))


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


def _has_content(element: Element) -> bool:
    return bool(len(element) or element.attrib or (element.text or "").strip())


def _other_fields(item: Element) -> dict[str, str]:
    """What an object has beyond VOC's elements. CVAT lists its own under <attributes>."""
    fields = {child.tag: child.text or "" for child in item if child.tag not in _OBJECT_TAGS}
    fields |= {
        child.tag: child.text or "" for child in item.iterfind("bndbox/*") if child.tag not in _CORNERS
    }
    for attribute in item.iterfind("attributes/attribute"):
        fields[f"attributes.{_text(attribute, 'name').lower()}"] = _text(attribute, "value")
    return fields


def _boxes(path: Path, annotation: Element) -> tuple[Box, ...]:
    boxes = []
    for number, item in enumerate(annotation.iter("object"), 1):
        try:
            boxes += _object_boxes(item)
        except ValueError as error:
            raise LabelError(path, f"in object {number}, {error}") from None
    return tuple(boxes)


def _object_boxes(item: Element) -> list[Box]:
    fields = _other_fields(item)
    degrees = parse_number(fields.pop("attributes.rotation", "") or "0")
    for name, value in fields.items():
        if is_angle(name.removeprefix("attributes.")):
            refuse_angle(name, parse_number(value or "0"))
    label = _one(item, "name")
    # VOC's own scoring counts a difficult object as neither hit nor miss.
    crowd = _text(item, "difficult").lower() in ("1", "true")
    if not (bounds := item.findall("bndbox")):
        raise ValueError("there is no bndbox")
    boxes = []
    for element in bounds:
        x1, y1, x2, y2 = (parse_number(_one(element, name)) for name in _CORNERS)
        boxes.append(Box(label, *around_rotated((x1, y1, x2, y2), degrees), crowd))
    return boxes


def _one(element: Element, name: str) -> str:
    text, *others = {"".join(child.itertext()).strip() for child in element.iterfind(name)} or {""}
    if others or not text:
        raise ValueError(f"there is {'more than one' if others else 'no'} {name}")
    return text


def _size(path: Path, annotation: Element) -> tuple[float, float]:
    """0 where it is not stated."""
    try:
        width, height = (
            parse_number(_text(annotation, name) or "0") for name in ("size/width", "size/height")
        )
    except ValueError as error:
        raise LabelError(path, f"in its size, {error}") from None
    return width, height
