"""Draw the README's picture from the stored results: `python scripts/readme_picture.py`."""

from fastslow import dualvis
from fastslow.dualvis import analysis, authors, controls, exhibits, figures
from fastslow.resources import ROOT

ours = {exhibits.short_name(model): analysis.by_item(dualvis.run(model, "scienceqa")) for model in controls.CARDS}
tests = analysis.each(authors.load().models | ours, analysis.accuracy_change)
tests["evidence"] = ["re-run" if name in ours else "re-analysed" for name in tests["model"]]
figures.changes(tests, "model", "", margin=0.04, hue="evidence").save(ROOT / "book/_static/deliberation.png")
