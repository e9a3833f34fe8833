"""Writes api.md from the docstrings: python docs/make_api.py."""

import inspect
import re
import textwrap
from pathlib import Path
from pkgutil import resolve_name

NAMES = {
    "Detection": "detect api.result.Result detect_stack",
    "Reading": "open_sequence io.Sequence InputError",
    "Models": "load_model nets.model.Model nets.segmentation_model.SegmentationModel "
    "nets.clip_model.ClipModel",
    "Scoring": "open_labelled labelled.Clip score_points score_masks",
    "Simulation": "simulate.make_clip simulate.Target simulate.inject simulate.family_clip",
}
HEADING = "# API reference\n\nMade from the docstrings by `python docs/make_api.py`.\n"


def signature(name, thing):
    """Without annotations, which the text explains."""
    parameters = inspect.signature(thing).parameters.values()
    bare = [one.replace(annotation=one.empty) for one in parameters if one.name != "self"]
    line = f"{name}{inspect.Signature(bare)}"
    return "\n".join(textwrap.wrap(line, 96, subsequent_indent="    "))


def markdown(docstring):
    """NumPy's sections become lists."""
    text, *sections = re.split(r"\n(\w+)\n-{3,}\n", "\n" + docstring.replace("``", "`"))
    parts = [text.strip()]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        parts.append(f"*{title}*")
        entries = re.findall(r"^(\S.*)((?:\n {4}.*)*)", body, re.MULTILINE)
        said = (
            f"- `{name}`{':' * bool(about)} {' '.join(about.split())}" for name, about in entries
        )
        parts.append("\n".join(line.rstrip() for line in said))
    return "\n\n".join(parts)


def entry(name):
    thing = resolve_name(f"dimtrack.{name}")
    parts = [f"### `dimtrack.{name}`"]
    if not inspect.isclass(thing) or name.startswith("simulate"):
        parts.append(f"```text\n{signature(thing.__name__, thing)}\n```")
    parts.append(markdown(inspect.getdoc(thing)))
    for own, method in inspect.getmembers(thing, inspect.isfunction):
        if not own.startswith("_") and inspect.getdoc(method):
            parts += [
                f"**`.{' '.join(signature(own, method).split())}`**",
                markdown(inspect.getdoc(method)),
            ]
    return "\n\n".join(parts)


def reference():
    groups = (
        "\n\n".join([f"## {title}", *map(entry, line.split())]) for title, line in NAMES.items()
    )
    return "\n".join([HEADING, "\n\n".join(groups), ""])


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(reference(), encoding="utf-8")
