"""The small clip with one bright target that the commands' tests share."""

from dimtrack.simulate import Target, make_clip


def clip(y=10):
    return make_clip((48, 32, 32), [Target(6, y, 0.4, 0, snr_db=12, psf=1)])[:]
