"""Part I: the DualVis protocol of Bansal and Gangwani, *Think Slow, See Better?*"""

from fastslow.dualvis.own_results import read_results
from fastslow.dualvis.reporting import report
from fastslow.dualvis.runner import run

__all__ = ["read_results", "report", "run"]
