"""From a camera's detections to its events. No I/O and no clock."""
