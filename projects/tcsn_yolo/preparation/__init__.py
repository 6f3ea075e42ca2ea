"""From annotations as people have them to a prepared set. `pipeline.prepare` is the way in."""
