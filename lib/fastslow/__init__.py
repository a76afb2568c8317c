"""The library behind *Fast and Slow*, a study of System 1 and System 2 reasoning in language models."""

# Each is imported at its first use, since the plotting libraries take seconds and most commands need none of them.
lazy from fastslow.catalogue import evaluate
lazy from fastslow.dualvis.reporting import report  # the general report, with DualVis's figures where its stages are

__all__ = ["evaluate", "report"]
