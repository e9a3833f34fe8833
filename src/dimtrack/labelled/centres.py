"""Assignment of a frame's mask regions to the target centres that a data set marks."""

import numpy as np

MAX_CENTRE_OFFSET = 2.0  # pixels; the centroid of a concave or diagonal region may lie outside it
NO_PIXELS = np.empty((0, 2), np.int32)


def assign_centres(
    mask_regions: list[np.ndarray], centre_regions: list[np.ndarray]
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return each target's (mask pixels, centre pixels), as (row, column) arrays.

    Each centre region is a target. A mask region with several centres is divided by distance, and
    one with none is a target with no centre pixels. Every mask pixel belongs to exactly one target.
    """
    if not centre_regions:
        return [(pixels.astype(np.int32), NO_PIXELS) for pixels in mask_regions]
    from scipy.spatial.distance import cdist

    centre_pixels = np.concatenate(centre_regions)
    starts = np.cumsum([0, *map(len, centre_regions[:-1])])
    # For each mask region, the distance from each of its pixels to each centre region.
    distances = [
        np.minimum.reduceat(cdist(pixels, centre_pixels), starts, axis=1) for pixels in mask_regions
    ]
    gaps = np.reshape([distance.min(axis=0) for distance in distances], (-1, len(centre_regions)))
    is_linked = (gaps == gaps.min(axis=0, initial=np.inf)) & (gaps <= MAX_CENTRE_OFFSET)
    parts: list[list[np.ndarray]] = [[NO_PIXELS] for _ in centre_regions]
    unmarked = []
    for pixels, distance, links in zip(mask_regions, distances, is_linked, strict=True):
        if not links.any():
            unmarked.append((pixels.astype(np.int32), NO_PIXELS))
            continue
        nearest = np.where(links, distance, np.inf).argmin(axis=1)
        for index in np.flatnonzero(links):
            parts[index].append(pixels[nearest == index])
    marked = [
        (np.concatenate(part, dtype=np.int32), centre.astype(np.int32))
        for part, centre in zip(parts, centre_regions, strict=True)
    ]
    return marked + unmarked
