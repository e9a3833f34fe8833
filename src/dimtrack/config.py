"""The detector's tuned numbers, each with its unit and its reason.

z is in deviations of the noise, and nats are natural logs of a likelihood ratio.
"""

import math
from collections.abc import Mapping
from difflib import get_close_matches
from functools import lru_cache
from numbers import Real
from typing import NamedTuple, cast

import numpy as np

from dimtrack.errors import InputError


class Config(NamedTuple):
    """Change any with ``detect(config={...})``, or ``+method.config.NAME=`` in a benchmark.

    All are floats, so that one compiled kernel serves every config.
    """

    # Registration
    feature_z: float = 4.5  #: of a feature; noise alone makes hardly any as strong
    most_features: float = 200.0  #: more add time but no precision
    fewest_features: float = 6.0  #: fewer that move together may well be targets
    feature_mismatch: float = 0.8  #: of a feature's contrast; unrelated patches differ by over 1
    feature_tolerance: float = 0.7  #: pixels by which a feature may miss the scene's pose
    least_agreement: float = 0.3  #: share of the features; a layer under parallax has about half
    least_scene_area: float = 0.15  #: share of the frame; a smaller group is a formation
    rigidity: float = 10.0  #: a scene's travel over its features' scatter; a swarm has less
    least_motion: float = 1.0  #: pixels; less is fitted as a slight shift, without resampling
    steady_motion: float = 0.2  #: pixels by which a pose may miss its prediction, to skip frames
    least_flow: float = 1.0  #: pixels in 8 frames by which a node must leave the rigid motion
    least_flow_area: float = 0.08  #: share of the nodes that must, for the flow to be measured
    distortion_margin: float = 2.5  #: times the features' usual departure that the worst may have
    registration_error: float = 0.02  #: pixels, added to positions' errors if the scene moves

    # The sensor's layer
    sensor_travel: float = 4.0  #: pixels between views that tell the sensor from the scene
    sensor_rounds: float = 2.0  #: the second mends what strong flaws did to the first
    sensor_z: float = 4.5  #: from which one pixel of the layer is kept
    least_pattern: float = 0.3  #: share of its variance that is no noise, for all to be kept
    defect_z: float = 4.0  #: in one frame, from which a hot pixel is held near its neighbours
    followed_z: float = 7.0  #: from which a spot there is a target; fixed patterns have weaker ones
    followed_width: float = 3.0  #: pixels; anything broader is glow or dirt
    still_extent: float = 1.5  #: pixels within which a track keeps its place on the sensor
    flaw_width: float = 0.55  #: pixels; a narrower spot that keeps its pixel is the sensor's own

    # Residuals and their noise
    rounding_noise: float = 0.3  #: steps of the counts: the deviation that rounding adds
    codec_error: float = 0.4  #: steps by which a codec leaves a repeated pixel wrong
    peak_worth: float = (
        0.25  #: of an FF file's usual peak: Gaussian noise as rare has this deviation
    )
    stripe_ratio: float = 2.0  #: lines' offsets over those of white noise, to be removed
    spike: float = 12.0  #: z by which one frame may stand out of its cell
    most_leverage: float = 8.0  #: times the mean, of one pixel on the fit of gain and shift
    least_change: float = 30.0  #: χ² that gain, shift and blur must explain, to be removed
    least_veil: float = 2.5  #: times a frame's noise: smooth changes that are removed
    frame_noise_margin: float = 0.15  #: share by which chance may move one frame's noise
    pixel_noise_margin: float = 3.5  #: the same for a pixel's, if it rests on one step
    least_noise: float = 0.5  #: of the usual; a quieter pixel is stuck or saturated
    most_noise: float = 4.0  #: of the usual, so that a bright, slow target can't hide itself

    # Spots
    spot_z: float = 3.6  #: in single frames, which are the most numerous
    binned_spot_z: float = 3.25  #: in the coarser levels
    pixel_cost: float = 0.4  #: z that a spot on a single pixel loses; there are more such in noise
    most_spots: float = 2.5  #: times as many pixels as white noise passes; beyond, the bar rises
    most_spot_z: float = 7.0  #: but no higher than this, so that a crowd is not thinned
    most_relief: float = 1.2  #: z by which a small clip may lower those
    better_scale: float = 1.3  #: a spot is left to a coarser scale that scores this much more
    ring_ratio: float = 0.75  #: of its height that a peak of the other sign may have beside it
    busy_ratio: float = 1.25  #: surroundings noisier than this lower a spot's z

    # Chains of spots; lengths are in the pixels of the spots' scale, and times in their frames
    max_speed: float = 24.0  #: in single frames
    level_speed: float = 6.0  #: in the coarser levels; a finer one sees faster targets
    spot_error: float = 0.2  #: of a bright spot's place, from the pixel grid
    seed_share: float = 0.35  #: of the spots, from which chains are grown
    seed_rarity: float = 4.0  #: nats that a seed needs
    strong_z: float = 6.0  #: such spots may belong to a flashing target
    strong_rarity: float = 7.0  #: if they have these nats
    weak_gap: float = 6.0  #: the longest from one spot to the next
    strong_gap: float = 32.0  #: the same between strong ones
    swerve: float = 0.003  #: variance that a frame adds to the velocity
    swerve_share: float = 0.004  #: and more, as a share of the squared speed
    wander_z: float = 5.0  #: of a seed that is also followed as a diffusing particle
    wander: float = 1.5  #: the first guess at the variance of such a one's steps, along either axis
    wander_cost: float = 3.0  #: nats; few targets diffuse
    wander_extent: float = 6.0  #: the least of such a path; a twinkling star's spots scatter less
    crowd_score: float = 12.0  #: nats, of a chain whose spots are no sample of the noise
    crowd_strays: float = 0.7  #: of the spots; if fewer are left, all are chained again
    chain_step: float = 1.3  #: that makes new ground; a spot that stays in place earns nothing
    least_chain_score: float = 3.0  #: nats
    least_extent: float = 3.0  #: of a path, also in a track's own pixels
    heavy_tail_scale: float = 3.0  #: `chain_tail_scale` where strong stray spots are common
    rank_tail: float = 0.3  #: a target's rank u among noise peaks has a density ∝ u^(this − 1)

    # Streaks
    arm_z: float = 3.0  #: of the best direction from a spot, to look for a ridge along it
    ridges: float = 6.0  #: spots from which that is tried, in each frame of a tile
    most_ridges: float = 600.0  #: but as many in all the frames of a short series
    streak_z: float = 7.0  #: the least of a segment
    least_streak: float = 8.0  #: pixels
    slender: float = 6.5  #: its length over its width; two stars side by side have less
    streak_bend: float = 0.04  #: share of their length by which segments may leave one line
    streak_gap: float = 0.3  #: share of its length over which a segment may be hidden
    least_advance: float = 10.0  #: pixels beyond the last frame's; a slower target makes a chain
    least_shutter: float = 0.08  #: share of the time between exposures
    streak_link: float = 5.0  #: nats for each segment that lies in line with the last
    star_ratio: float = 4.0  #: times a ridge's height, of a star whose spike it may be
    spike_fade: float = 0.75  #: of a spike's inner half's height, that its outer half has at most
    slice_length: float = 8.0  #: of the part of a streak that one cut-out measures, in its pixels

    # Targets that creep or hover
    pair_z: float = 6.0  #: of both spots in the difference of late and early frames
    pair_reach: float = 30.0  #: pixels between them; a longer path makes a chain
    usual_pairs: float = 5.0  #: the rank of the pair that shows what the scene does by itself
    pair_tail: float = 4.0  #: nats for each factor of e above that one's z
    hover_rarity: float = 2.0  #: of a proposal at whose ends the target may hover
    most_hovering: float = 20.0  #: such proposals
    hover_duration: float = 8.0  #: times their own, at most
    hover_context: float = 2.0  #: times the approach, over which the background is averaged

    # Sums along lines
    effort_per_sample: float = 3.0  #: nanoseconds of one core, counted and never timed
    least_effort: float = 1e9  #: the same, for any recording
    line_side_tap: float = 0.3  #: of the spot filter (this, 1, this); suits 0.4 to 1.2 pixels
    line_clip: float = 3.5  #: z, so that no flash can carry a line
    calm_power: float = 2.0  #: times the noise's; louder places are damped
    line_width: float = 0.8  #: pixels: the guess that the fit starts from
    strong_line_rarity: float = 3.9  #: from which a line is erased and the sweep repeated
    line_end_cost: float = 4.0  #: in z², for an end in full view; odds of e² to 1
    least_line_travel: float = 7.5  #: pixels of its level
    usual_correlation: float = 1.08  #: the most that cleaning leaves along a line in white noise
    usual_spread: float = 1.25  #: of its pixels' sums at other times; noise seldom gives more
    few_line_frames: float = 40.0  #: a shorter line in correlated noise is far from Gaussian
    bend_slack: float = 0.5  #: z below the least proposal, of a line that is followed round turns
    bend_calm: float = 0.8  #: of its z that the noise's structure must leave; clutter bends any way
    bend_doubt: float = 12.0  #: nats that turns may find in noise that lingers, as a codec's does
    bend_height: float = 0.9  #: of its z in one frame, which chance has raised
    bend_swerve: float = 0.09  #: the usual change of acceleration, in its level's pixels and frames
    bend_range: float = 2.0  #: the factor by which some particles swerve more, and some less
    bend_memory: float = 0.75  #: the share of an acceleration that lasts to the next frame
    bend_patience: float = 7.0  #: nats lost since the best end, after which it is given up
    least_bend: float = 13.0  #: nats at a quick look, for a thorough one
    bend_share: float = 0.6  #: and the same as a share of the line's own

    # The fit
    smear: float = 1.0  #: widths that a target may move during one cut-out
    extension: float = 4.0  #: cut-outs beyond either end of a proposal
    clearance: float = 3.0  #: widths that it must have moved before the background is taken
    context: float = 12.0  #: widths of path over which each side's background is averaged
    change_z: float = 2.5  #: from which a change of the background counts as noise
    trail_share: float = 0.15  #: of its height that a target's trail may leave in a background
    high_pass: float = 2.0  #: widths: the blur that is taken off under smooth clutter
    smooth_ratio: float = 1.3  #: differences 6 pixels apart over those at 1, to start with that
    place_error: float = 0.005  #: pixels that no measurement beats
    model_error: float = 0.028  #: share of a spot's z that its own misfit may scatter round it
    clutter_reach: float = 7.0  #: widths within which parallel paths show the clutter
    clutter_margin: float = 1.0  #: deviations of that estimate that are put down to chance
    band_width: float = 1.3  #: widths: the same within a band through it, as along an edge
    band_margin: float = 2.0  #: `clutter_margin` for the worst of four bands
    clutter_freedom: float = 0.22  #: share of those paths that count as independent
    most_point_gain: float = 14.0  #: nats; real noise has events of any strength
    spike_z: float = 5.0  #: of the pixels whose share lowers that, for a spot on one pixel
    flare_cost: float = 3.0  #: nats for a point with a height of its own
    end_cost: float = 2.0  #: nats for starting or ending in full view
    gap_cost: float = 5.0  #: nats for vanishing and coming back
    speed_octaves: float = 12.0  #: over which targets' speeds are spread
    least_travel: float = 1.5  #: widths; a spot that moves less is a change of the scene
    glare_width: float = 2.0  #: widths over which a subtracted spot may have left something
    glare_ratio: float = 0.35  #: of a fainter one's height, above which that is not measured
    trail_glare: float = 1.0  #: the same for a spot that was in the background, as a share
    unresolved: float = 1.6  #: times that reach, within which two spots may be one
    longest_encounter: float = 8.0  #: cut-outs; after a longer one, linking says who is who
    parting: float = 0.5  #: share of their way together by which two targets part, if they cross

    # The verifier
    look_z: float = 9.0  #: to which cut-outs are stacked, so that a faint target shows
    most_looks: float = 16.0  #: at one piece of track
    base_odds: float = -1.0  #: nats added to the network's verdict; clutter outnumbers targets
    white_odds: float = (
        2.5  #: and more amid white noise, where there is no clutter to mistake it for
    )
    usual_evidence: float = 50.0  #: nats; clutter seldom has more, so a track beyond gains odds
    evidence_odds: float = 1.2  #: for each factor of e
    still_map_lag: float = 24.0  #: frames to earlier and later, on whole frames of a still scene
    moving_map_lag: float = 8.0  #: and of a moving one, which soon leaves the view

    # Linking
    piece_slack: float = 15.0  #: nats below the threshold, of a piece that may still be joined
    usual_pieces: float = 4.0  #: that one target may make
    join_margin: float = 3.0  #: nats that a join must add
    join_reach: float = 6.0  #: widths between two pieces at one time, beyond which they are two
    veer: float = 0.25  #: share of its speed by which a velocity may change at a join
    turn_chance: float = 0.05  #: that a target took up any new velocity instead
    gap_chance: float = 0.2  #: that a gap's duration lies within one given factor of e
    alike_odds: float = 1.0  #: nats for being alike in flux and width
    alike_spread: float = 0.6  #: of their logs, for one target

    # Crossings
    screen_z: float = 4.3  #: the least of a spot that nominates its pixels
    screen_below: float = 1.3  #: and how far it may lie below a crossing's z
    network_rate: float = 0.01  #: of empty profiles that the network may pass
    clear_spot: float = 0.9  #: z above the least, from which a spot nominates all pixels round it
    coarse_allowance: float = 0.5  #: z less, at the levels that have few noise peaks
    finer_level: float = 0.2  #: power that favours the level at which a transient is no spike
    same_stay: float = 2.5  #: frames of the coarser level within which two transients are one
    profile_spike: float = 6.0  #: deviations from the median of three samples
    alike_durations: float = 2.2  #: the ratio within which two crossings may be one target's
    lone_crossing: float = 1.5  #: z above the threshold that a crossing needs on its own
    supported_crossing: float = 1.0  #: and below, that is enough if another lies 2 pixels away

    # Still targets in a stack; lengths are in the filter's widths
    stack_outlier: float = 5.0  #: deviations from which a pixel's highest value is left out
    busy_share: float = 0.003  #: of the pixels on edges or spots, to use narrow filters as well
    block_side: float = 44.0  #: of the blocks in which the noise is measured
    block_margin: float = 0.125  #: share by which chance may part a block's noise from the image's
    quietest_block: float = 0.4  #: of the pixels' noise; saturated and padded areas have none
    ring_hole: float = 3.5  #: inner radius of the ring in which a peak's own clutter is measured
    ring_reach: float = 12.0  #: and the outer
    ring_margin: float = 0.3  #: share by which chance may raise that
    least_roundness: float = 0.4  #: a peak's least contrast along any line, over a round spot's
    same_spot: float = 2.2  #: within which two peaks are one spot
    glare_z: float = 25.0  #: from which a spot hides faint neighbours
    tail_gap: float = 1.3  #: a peak this many times stronger than the next is no noise
    tail_reach: float = 64.0  #: pixels from a dark peak within which the noise has heavy tails

    # Thresholds
    chance_proposals: float = 12.0  #: fitted for each false alarm
    extra_false_alarms: float = 0.3  #: as if these were asked for too, for the sake of joins
    most_chance_proposals: float = 40.0  #: fitted where the noise makes far more than white would
    marginal_range: float = 6.0  #: nats above the least rarity, within which that shows
    clear_rarity: float = 12.0  #: the same, of a proposal that explains the others on its target
    real_evidence: float = 8.0  #: nats in the fit, from which a proposal does the same
    same_place: float = 8.0  #: pixels within which they lie
    same_time: float = 24.0  #: or exposures
    brisk_step: float = 3.0  #: widths in each of its frames, from which a chain is of its own kind
    sure_rarity: float = 25.0  #: of a proposal that makes a line along the same path needless
    same_path: float = 1.8  #: widths within which a proposal repeats a rarer one
    rarity_slack: float = 1.7  #: nats by which the fit may raise a proposal's own rarity
    fit_credit: float = 0.03  #: and more, as a share of its evidence
    white_credit: float = 0.15  #: and more, if its surroundings are white noise, as it assumes
    most_white_evidence: float = 25.0  #: nats; a stronger target makes a rare proposal anyway

    # Laws of white noise, from benchmarks/fit_noise_laws.py
    chain_bonus: float = 5.0  #: nats by which chance chains' fits fall short of chance lines'
    evidence_offset: float = -4.5  #: nats that one track from each source reaches by chance
    evidence_slope: float = 1.5  #: and more for each factor of e fewer
    chains_per_sample: float = 2.5e-7  #: chance chains of any score
    chains_rise: float = 3.5  #: their log's rise with the relief
    chain_pivot: float = 6.0  #: nats below the log of the spots' number; any value serves
    chain_count: float = 9.0  #: chance chains that score as much
    chain_count_fall: float = 0.9  #: their log's fall with the relief
    chain_tail_scale: float = 1.25  #: nats for each factor of e fewer
    lines_per_sample: float = 0.0065  #: independent lines, for each pixel of their length
    line_tail_scale: float = 2.8  #: 2 for fixed lines, but better ones are likelier to be seeded
    line_bulk: float = 1.5  #: how much faster than the tail the lesser scores fall off
    bends_per_sample: float = 0.1  #: independent bent paths
    streaks_per_sample: float = 1.0  #: independent segments
    bells_per_sample: float = 0.3  #: independent transients of either sign in a pixel's profile


@lru_cache(maxsize=16)
def packed(config: Config) -> Config:
    """The same numbers for a kernel, as one record. A tuple of so many is slow to compile for."""
    return cast(Config, np.array(tuple(config), [(name, float) for name in Config._fields])[()])


def as_config(changes: Config | Mapping[str, float] | None) -> Config:
    """The defaults with these changes, whose names and values are checked."""
    if not isinstance(changes, Config | Mapping | None):
        raise InputError(f"config must be a Config or a mapping of its names, not {changes!r}")
    named = changes._asdict() if isinstance(changes, Config) else dict(changes or {})
    for name, value in named.items():
        if name not in Config._fields:
            like = get_close_matches(str(name), Config._fields, 1)
            raise InputError(f"config has no {name!r}" + "".join(f"; try {n!r}" for n in like))
        if not (isinstance(value, Real) and math.isfinite(value)):
            raise InputError(f"config {name} must be a finite number, not {value!r}")
        if Config._field_defaults[name] > 0 > value:
            raise InputError(f"config {name} can't be negative, as {value!r} is")
    return Config(**{name: float(value) for name, value in named.items()})
