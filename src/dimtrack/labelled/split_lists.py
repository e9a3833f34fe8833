"""Finding and reading the text files that list a data set's splits."""

from glob import escape
from pathlib import Path

from dimtrack.labelled.recording import SPLITS
from dimtrack.labelled.sheets import read_text

#: In order of precedence. {root} is the data set directory's name.
LIST_PATTERNS = (
    "{split}.txt",  # NUDT-MIRSDT, SatVideoIRSDT and IRSTD-1k
    "video_idx/{split}_{root}.txt",  # IRSatVideo-LEO, whose other lists are subsets
    "video_idx/{split}_*.txt",
    "video_idx/{split}.txt",
    "img_idx/{split}_{root}.txt",  # BasicIRSTD and DeepPro
    "img_idx/{split}_*.txt",
    "img_idx/{split}.txt",
    "annotations/{split}_sequences.txt",
    "{split}_{root}*.txt",
    "idx_427/{split}.txt",  # SIRST
    "50_50/{split}.txt",  # DNANet
)


def find_lists(root: Path) -> dict[str, list[Path]]:
    """Return the list files of each split that has any."""
    lists = {split: _find_files(root, split) for split in SPLITS}
    if not (lists["train"] or lists["val"]):
        lists["train"] = _find_files(root, "trainval")
    return {split: files for split, files in lists.items() if files}


def read_entries(file: Path) -> list[str]:
    """Return the lines of a list, without blank lines, comments, quotes and trailing separators."""
    lines = (line.strip().rstrip(",;").strip("\"' ") for line in read_text(file).splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def _find_files(root: Path, split: str) -> list[Path]:
    for pattern in LIST_PATTERNS:
        directory, _, name = pattern.rpartition("/")
        name = name.format(split=split, root=escape(root.name))
        # IRSatVideo-LEO lists each sequence's frames in img_idx/SEQUENCE.txt.
        files = [
            file
            for file in (root / directory).glob(name, case_sensitive=False)
            if file.stem == split or not (root / "images" / file.stem).is_dir()
        ]
        if files:
            return sorted(files)
    return []
