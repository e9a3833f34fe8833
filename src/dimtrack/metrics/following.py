"""How well tracks follow targets: the CLEAR MOT events, through py-motmetrics."""

import numpy as np
import pandas as pd
from motmetrics import MOTAccumulator
from motmetrics.metrics import create

from dimtrack.metrics.points import Pairs, rows_by_frame

WHOLE = 0.8  # of a target's labels, as for MOT's "mostly tracked", but by one track


def count_following(found: pd.DataFrame, truth: pd.DataFrame, pairs: Pairs) -> dict[str, int]:
    """Count over one clip, given its tracks in every frame and their `candidate_pairs`.

    Returns
    -------
    dict
        targets; followed, those that one track matches in 80% of their labels; fragments, the times
        that a target was lost and found again; switches, the times that it passed to another track;
        and false_tracks, those that match a label in under half of their frames.
    """
    tracks, targets = (pd.factorize(ids)[0] for ids in (found["track"], truth["target"]))
    # A track that is on no label can't take part in any event but its own false ones.
    is_near = np.isin(tracks, tracks[pairs.detection]) & (tracks >= 0)
    rows = np.flatnonzero(is_near & ~found.duplicated(["track", "frame"]).to_numpy())
    frames = found["frame"].to_numpy()
    present = {frame: rows[at] for frame, at in rows_by_frame(frames[rows]).items()}
    by_frame = rows_by_frame(frames[pairs.detection])
    record, none = MOTAccumulator(), np.empty(0, int)
    for frame, labels in sorted(rows_by_frame(truth["frame"]).items()):
        detections, own = present.get(frame, none), by_frame.get(frame, none)
        own = own[np.isin(pairs.detection[own], detections)]
        distances = np.full((len(labels), len(detections)), np.nan)
        cells = labels.searchsorted(pairs.label[own]), detections.searchsorted(pairs.detection[own])
        distances[cells] = pairs.distance[own]
        record.update(targets[labels], tracks[detections], distances, frameid=frame)
    events = record.mot_events
    matches = events[events["Type"].isin(["MATCH", "SWITCH"])]
    target, track = (matches[name].to_numpy(int) for name in ("OId", "HId"))
    (owner, _), lengths = np.unique([target, track], axis=1, return_counts=True)
    lives = np.bincount(tracks[tracks >= 0])
    breaks = ["num_fragmentations", "num_switches"]
    fragments, switches = (
        create().compute(record, metrics=breaks).iloc[0] if len(matches) else (0, 0)
    )
    return {
        "targets": len(np.unique(targets)),
        "followed": len(np.unique(owner[lengths >= WHOLE * np.bincount(targets)[owner]])),
        "fragments": int(fragments),
        "switches": int(switches),
        "false_tracks": int((2 * np.bincount(track, minlength=len(lives)) < lives).sum()),
    }
