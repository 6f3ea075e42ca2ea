"""Generated landscapes and plumes, and real plumes cut out for pasting."""
