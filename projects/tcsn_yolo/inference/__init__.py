"""From a frame to its detections."""
