"""Part I: the DualVis protocol of Bansal and Gangwani, *Think Slow, See Better?*"""

from fastslow.dualvis.own_results import read_results
from fastslow.dualvis.strategy import run
lazy from fastslow.dualvis.reporting import report  # plotting takes seconds to import, and a run does not need it

__all__ = ["read_results", "report", "run"]
