"""Track before detect: targets too faint for any one pixel, found by summing along their paths.

Each level of the pyramid is searched for the speeds that come to 0.5 to 1 pixel a frame in it:
`plan` shares out the effort, `windows` gathers a level's frames, `condition` filters them, `sweep`
sums along every line of up to 64 frames, `lines` grows the best into whole paths, `bends`
follows those round their turns, `checks` discounts clutter, and `paths` runs all that, and the
null that tells how rare each is.
"""

from dimtrack.detection.propose.search.source import PathSearch

__all__ = ["PathSearch"]
