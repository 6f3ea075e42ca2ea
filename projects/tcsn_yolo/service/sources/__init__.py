"""Where frames come from. A source is a generator of frames, and of the reasons why there are none."""
