"""Small data sets in the field's layouts. In each clip, two 3 × 3 targets move across."""

import json

import numpy as np
import pandas as pd

from . import writers

COUNT, SHAPE = 12, (32, 48)
TRUTH = pd.DataFrame(
    [(t, n, x, y) for t in range(COUNT) for n, (x, y) in enumerate([(5 + 3 * t, 8), (40 - t, 22)])],
    columns=["frame", "target", "x", "y"],
)
CENTRES = np.zeros((COUNT, *SHAPE), np.uint8)
CENTRES[TRUTH["frame"], TRUTH["y"], TRUTH["x"]] = 255
MASKS = np.max([np.roll(CENTRES, (y, x), (1, 2)) for y in (-1, 0, 1) for x in (-1, 0, 1)], axis=0)
FRAMES = MASKS // 2 + np.random.default_rng(0).integers(20, 30, MASKS.shape, np.uint8)


def images(folder, frames, name, first=1):
    folder.mkdir(parents=True)
    for number, frame in enumerate(frames, first):
        writers.image(folder / name.format(number), frame)


def lines(path, texts):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("".join(f"{text}\r\n" for text in texts).encode())


def tables(root):
    np.save(root / "a.npy", FRAMES)
    images(root / "b", FRAMES, "frame{}.png")
    for name, split in (("a", "train"), ("b", "test")):
        TRUTH.to_csv(root / f"{name}.truth.csv", index=False)
        lines(root / f"{split}.txt", [name])
    return {"train": "a", "test": "b"}


def nudt(root):
    names = {"train": "Sequence9", "test": "Sequence85"}
    for split, name in names.items():
        for part, frames in {"images": FRAMES, "masks": MASKS, "masks_centroid": CENTRES}.items():
            images(root / name / part, frames, "{:05}.png")
        lines(root / f"{split}.txt", (f"{name}/Mix/{t:05}.mat" for t in range(1, COUNT + 1)))
    return names


def _side_by_side(root, names, list_name, line):
    for split, name in names.items():
        images(root / "images" / name, FRAMES, "{}.png")
        images(root / "masks" / name, MASKS, "{}.png")
        lines(root / list_name.format(split), {line.format(name, t) for t in range(1, COUNT + 1)})
    return names


def irdst(root):
    return _side_by_side(root, {"train": "3", "test": "252"}, "img_idx/{}_IRDST-real.txt", "{}/{}")


def leo(root):
    names = {"train": "East_1.5", "val": "West_2"}
    return _side_by_side(root, names, "annotations/{}_sequences.txt", "{}")


def satvideo(root):
    for split in ("train", "val"):
        images(root / split / "000001/img", FRAMES, "{:06}.png")
        images(root / split / "000001/mask", MASKS, "{:06}.png")
        lines(root / f"{split}.txt", ["000001"])
    return {"train": "000001", "val": "000001"}


def daub(root):
    images(root / "data9", FRAMES, "{}.bmp", first=0)
    rows = [
        f"frame:{frame}\t2\t"
        + "\t".join(f"object:{r.target + 1}\t{r.x}\t{r.y}" for r in own.itertuples())
        for frame, own in TRUTH.groupby("frame")
    ]
    lines(
        root / "data_label/data9.txt", ["0\tdata9\t13\t2\t\t", *rows, "frame:12\t1\tobject:1\t3\t3"]
    )
    return {None: "data9"}


def mot(root):
    images(root / "train/MOT-02/img1", FRAMES, "{:06}.png")
    images(root / "test/MOT-01/img1", FRAMES, "{:06}.png")
    rows = [f"{r.frame + 1},{r.target},{r.x},{r.y},3,3,1,1,1.0" for r in TRUTH.itertuples()]
    lines(root / "train/MOT-02/gt/gt.txt", [*rows, "3,9,1,1,3,3,0,7,1.0"])
    lines(root / "train/MOT-02/seqinfo.ini", ["[Sequence]", "frameRate=20"])
    return {"train": "MOT-02"}


def create_coco_document(directories):
    """Return COCO labels with 3 × 3 boxes for the frames 0.bmp, 1.bmp... of each directory."""
    document = {"images": [], "annotations": [], "categories": [{"id": 1, "name": "target"}]}
    for directory in directories:
        first_id = len(document["images"]) + 1
        document["images"] += [
            {"id": first_id + t, "file_name": f"{directory}/{t}.bmp", "height": 32, "width": 48}
            for t in range(COUNT)
        ]
        document["annotations"] += [
            {"image_id": first_id + r.frame, "category_id": 1, "bbox": [r.x - 1, r.y - 1, 3, 3]}
            for r in TRUTH.itertuples()
        ]
    for number, annotation in enumerate(document["annotations"], 1):
        annotation.update(id=number, area=9, iscrowd=0)
    return document


def coco(root):
    names = {"train": "data5", "test": "data6"}
    for split, name in names.items():
        images(root / "images" / split / name, FRAMES, "{}.bmp", first=0)
        document = create_coco_document([f"images/{split}/{name}"])
        lines(root / f"annotations/instances_{split}2017.json", [json.dumps(document)])
    return names


def box_lists(root):
    names = {"train": "3", "val": "92"}
    boxes = TRUTH.apply(lambda r: f" {r.x - 1},{r.y - 1},{r.x + 2},{r.y + 2},0", axis=1)
    for split, name in names.items():
        images(root / "images" / name, FRAMES, "{}.bmp", first=0)
        rows = boxes.groupby(TRUTH["frame"]).sum().items()
        paths = (f"/home/public/IRDST/images/{name}/{t}.bmp{text}" for t, text in rows)
        lines(root / f"coco_{split}_IRDST.txt", paths)
    return names


LAYOUTS = (tables, nudt, irdst, leo, satvideo, daub, mot, coco, box_lists)
