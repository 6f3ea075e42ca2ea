"""Training and testing on MMEngine's Runner. Importing this registers all that a config can name."""

from tcsn_yolo import datasets, models
from tcsn_yolo.compat import deprecations
from tcsn_yolo.engine import hooks, metric, muon, optim, runner, scopes
from tcsn_yolo.models import baselines

__all__ = ["baselines", "datasets", "hooks", "metric", "models", "muon", "optim", "runner"]

deprecations.silence()
scopes.share_with_every_scope()
