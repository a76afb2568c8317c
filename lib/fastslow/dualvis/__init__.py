from fastslow.dualvis.runner import run
