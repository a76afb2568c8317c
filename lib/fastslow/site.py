"""Turn executed notebooks into a site with Jupyter Book."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml

from fastslow.resources import ROOT

MARK = ".fastslow"


class SiteFailed(RuntimeError):
    pass


@contextmanager
def _building(out: Path) -> Iterator[Path]:
    """Yield a folder to put sources in; then build them, and only on success replace `out/html`."""
    html = out / "html"
    if html.exists() and any(html.iterdir()) and not (html / MARK).exists():
        raise SiteFailed(
            f"{html} holds files that fastslow did not build, and would be replaced. Choose another --out."
        )
    # A new folder each time: Sphinx passes a failed build when it is repeated in the same one.
    with tempfile.TemporaryDirectory(dir=out, prefix=".building-") as scratch:
        source = Path(scratch, "source")
        shutil.copytree(ROOT / "book", source, copy_function=shutil.copyfile)
        shutil.copyfile(ROOT / "_config.yml", source / "_config.yml")
        yield source
        main = "from jupyter_book.cli.main import main; main()"
        command = [
            sys.executable,
            "-c",
            main,
            "build",
            str(source),
            "--path-output",
            scratch,
            "-W",
            "--keep-going",
            "-q",
        ]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            raise SiteFailed(f"Jupyter Book failed:\n{done.stderr.split('Traceback')[0] or done.stderr[-3000:]}")
        built = Path(scratch, "_build/html")
        shutil.copyfile(source / "claims.csv", built / "claims.csv")
        (built / MARK).touch()
        if html.exists():
            html.rename(Path(scratch, "previous"))
        built.rename(html)


def _gather_claims(notebooks: dict[str, Path], source: Path) -> None:
    from fastslow import claims, tables

    rows, sections = [], []
    for chapter, path in notebooks.items():
        outputs = [output for cell in json.loads(path.read_bytes())["cells"] for output in cell.get("outputs", [])]
        found = [
            row | {"chapter": chapter}
            for output in outputs
            for row in output.get("metadata", {}).get(claims.METADATA_KEY, [])
        ]
        if found:
            frame = claims.as_frame(found)
            tally = ", ".join(f"{verdict} {count}" for verdict, count in frame["verdict"].value_counts().items())
            table = claims.table(frame, f"Evidence: {' and '.join(frame['evidence'].unique())}.")._repr_html_()
            table = table.replace("\n", " ")
            sections.append(
                f"**[]({chapter}.ipynb)**\n\n<details open><summary>{len(found)} claims: "
                f"{tally}</summary>{table}</details>\n"
            )
        rows += found
    frame = claims.as_frame(rows)
    if len(twice := frame["id"][frame["id"].duplicated()]):
        raise SiteFailed(f"Two claims have the id {twice.iloc[0]}.")
    tables.write_csv(frame, source / "claims.csv")
    (source / "claims.txt").write_text("\n".join(sections), encoding="utf-8")


def build_book(notebooks: dict[str, Path], out: Path) -> None:
    with _building(out) as source:
        for chapter, path in notebooks.items():
            shutil.copyfile(path, source / f"{chapter}.ipynb")
        _gather_claims(notebooks, source)


def build_page(chapter: str, notebook: Path, out: Path) -> None:
    with _building(out) as source:
        executed = json.loads(notebook.read_bytes())
        for cell in executed["cells"]:
            if cell["cell_type"] == "markdown":
                # The other pages are not there to link to.
                cell["source"] = re.sub(
                    r"\[([^\]]+)\]\([\w-]+\.(?:md|ipynb)(?:#[\w-]+)?\)", r"\1", "".join(cell["source"])
                )
        (source / f"{chapter}.ipynb").write_text(json.dumps(executed), encoding="utf-8")
        contents = {"format": "jb-book", "root": chapter, "chapters": [{"file": "references"}]}
        (source / "_toc.yml").write_text(yaml.safe_dump(contents))
        _gather_claims({chapter: notebook}, source)
