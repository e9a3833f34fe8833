"""Growing chains of spots with a Kalman filter, scored by their log-likelihood ratio.

Lengths are in the pixels, and times in the frames, of the level that the spots come from. Only
steps onto new ground earn a score, so whatever stays in place earns none, however long it lasts.
"""

import numpy as np
from numpy.typing import NDArray

from dimtrack.config import Config
from dimtrack.jit import kernel

TIME, X, Y, Z, VARIANCE, RARITY, STRENGTH = range(7)  # columns of the table of spots
PARTNERS = 4  # second spots tried for each seed
PATIENCE = 16  # spots without new ground that end a chain
LEAST_STEPS = 3  # or 2, in up to four frames
SWERVES, WANDERS, STRAIGHT = range(3)  # motion models
STIFF = 0.01  # of the usual swerve, that a straight path has
WANDER_RATE = 0.15  # a step's weight in the estimate of a diffusing particle's


@kernel
def follow(
    spots: NDArray,
    slot: NDArray,
    starts: NDArray,
    seeds: NDArray,
    max_speed: float,
    least_score: float,
    models: NDArray,
    config: Config,
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Grow a chain from each seed, strongest first.

    Parameters
    ----------
    spots, slot
        The table of spots and each one's frame, sorted by frame and then by y.
    starts
        Where each frame's spots start, and where the last one's end.
    seeds
        The spots to start from, strongest first.
    models
        The motion models to try.

    Returns
    -------
    chain
        Each spot's chain, or -1.
    results
        (spot, 3): the score and steps of the chain numbered by that seed, and its model.
    """
    chain = np.full(len(spots), -1)
    results = np.zeros((len(spots), 3))
    tried = np.zeros(len(spots), np.bool_)
    members, best_members = np.empty(len(starts) + 1, np.int64), np.empty(len(starts) + 1, np.int64)
    partners, priors = np.empty(PARTNERS, np.int64), np.empty(PARTNERS)
    # A third spot in line can make up for a second one that is far away.
    least_prior = -1.0 - 5.0 * (models[-1] == STRAIGHT)
    for seed in seeds:
        if tried[seed] or spots[seed, RARITY] < config.seed_rarity:
            continue
        _pick_partners(
            spots, slot, starts, chain, seed, max_speed, least_prior, partners, priors, config
        )
        best, best_steps, best_count = -np.inf, 0, 0
        for trial in range(PARTNERS * len(models)):
            k, model = trial % PARTNERS, models[trial // PARTNERS]
            partner = partners[k]
            if partner < 0 or (model == WANDERS and (k or spots[seed, Z] < config.wander_z)):
                continue
            members[0], members[1] = seed, partner
            apart = np.hypot(spots[seed, X] - spots[partner, X], spots[seed, Y] - spots[partner, Y])
            score = spots[seed, STRENGTH] - config.wander_cost * (model == WANDERS)
            steps, count = 0, len((seed, partner))
            if apart >= config.chain_step:
                score, steps = score + priors[k], 1
            for a, b in ((seed, partner), (partner, seed)):
                gain, more, count = _grow(
                    spots, slot, starts, chain, a, b, model, members, count, config
                )
                score, steps = score + gain, steps + more
            if score > best:
                best, best_steps, best_count = score, steps, count
                results[seed, 2] = model
                members, best_members = best_members, members
        accepted = best > least_score and best_steps >= min(LEAST_STEPS, max(len(starts) - 3, 2))
        for member in best_members[: best_count if accepted or best_count > PATIENCE else 0]:
            tried[member] = True
            chain[member] = seed if accepted else -1
        results[seed, 0], results[seed, 1] = best, best_steps
    return chain, results


@kernel(inline="always")
def _first_from(spots: NDArray, low: int, high: int, y: float) -> int:
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if spots[middle, Y] < y else (low, middle)
    return low


@kernel(inline="always")
def _merit(spots: NDArray, i: int, gap: int, usual_z: float) -> float:
    """A spot's log-likelihood ratio but for its place. Gaps follow an inverse-square law."""
    unlike = max(abs(np.log(spots[i, Z] / usual_z)) - 0.6, 0.0)
    return spots[i, RARITY] + np.log(0.65 / gap**2) - 6 * unlike


@kernel
def _pick_partners(
    spots: NDArray,
    slot: NDArray,
    starts: NDArray,
    chain: NDArray,
    seed: int,
    max_speed: float,
    least: float,
    partners: NDArray,
    priors: NDArray,
    config: Config,
) -> None:
    """The likeliest second spots, all speeds being equally likely on a log scale."""
    for k in range(PARTNERS):
        partners[k], priors[k] = -1, least
    x, y, z = spots[seed, X], spots[seed, Y], spots[seed, Z]
    strong = z > config.strong_z and spots[seed, RARITY] > config.strong_rarity
    for frame in range(slot[seed] + 1, len(starts) - 1):
        gap = frame - slot[seed]
        if gap > (config.strong_gap if strong and partners[1] < 0 else 3):
            break
        if starts[frame] == starts[frame + 1]:
            continue
        dt = spots[starts[frame], TIME] - spots[seed, TIME]
        reach = max_speed * min(dt, 4)
        spread = np.pi * np.log(1 + (reach / dt) ** 2 / 4)
        for i in range(
            _first_from(spots, starts[frame], starts[frame + 1], y - reach), starts[frame + 1]
        ):
            if spots[i, Y] > y + reach:
                break
            square = (spots[i, X] - x) ** 2 + (spots[i, Y] - y) ** 2
            if square > reach**2 or chain[i] >= 0 or (gap > 3 and spots[i, Z] < 0.6 * z):
                continue
            area = spread * (4 * dt**2 + square)
            prior = _merit(spots, i, gap, z) - np.log(area)
            for k in range(PARTNERS):
                if prior > priors[k]:
                    prior, priors[k] = priors[k], prior
                    i, partners[k] = partners[k], i


@kernel
def _grow(
    spots: NDArray,
    slot: NDArray,
    starts: NDArray,
    chain: NDArray,
    behind: int,
    last: int,
    model: int,
    members: NDArray,
    count: int,
    config: Config,
) -> tuple[float, int, int]:
    """Extend a pair of spots beyond `last`. Returns the score, the steps and the new count."""
    direction = 1 if slot[last] > slot[behind] else -1
    dt = abs(spots[last, TIME] - spots[behind, TIME])
    x, y = spots[last, X], spots[last, Y]
    vx, vy = (x - spots[behind, X]) / dt, (y - spots[behind, Y]) / dt
    pp, pv = spots[last, VARIANCE], spots[last, VARIANCE] / dt
    vv = (spots[last, VARIANCE] + spots[behind, VARIANCE]) / dt**2
    wander, slack = 0.0, STIFF if model == STRAIGHT else 1.0
    if model == WANDERS:  # it has no velocity, and its steps have this variance
        wander = (config.wander + (vx**2 + vy**2) * dt / 2) / 2
        vx = vy = pv = vv = 0.0
    usual_z = np.sqrt(spots[last, Z] * spots[behind, Z])
    anchor_x, anchor_y = x, y
    score, steps, pending, waiting = 0.0, 0, 0.0, 0
    first_gap, gap = abs(slot[last] - slot[behind]), 0
    while waiting < PATIENCE:
        gap += 1
        frame = slot[last] + direction * gap
        patient = usual_z > config.strong_z and spots[last, RARITY] > config.strong_rarity
        patient &= steps > 0 or first_gap > 3
        if (
            gap > (config.strong_gap if patient else config.weak_gap)
            or not 0 <= frame < len(starts) - 1
        ):
            break
        low, high = starts[frame], starts[frame + 1]
        if low == high:
            continue
        dt = abs(spots[low, TIME] - spots[last, TIME])
        if dt > 2 * config.strong_gap:  # a pause in the recording, across which only the fit links
            break
        speed2 = vx**2 + vy**2
        swerve = 0.0 if wander else slack * (config.swerve + config.swerve_share * speed2)
        ahead = pp + 2 * dt * pv + dt**2 * vv + swerve * dt**3 / 3 + wander * dt
        blur = 0.01 * slack * speed2
        aim_x, aim_y, reach = x + vx * dt, y + vy * dt, 5 * np.sqrt(ahead + blur + 0.25)
        best, chosen = 0.0, -1
        for i in range(_first_from(spots, low, high, aim_y - reach), high):
            if spots[i, Y] > aim_y + reach:
                break
            square = (spots[i, X] - aim_x) ** 2 + (spots[i, Y] - aim_y) ** 2
            if square > reach**2 or chain[i] >= 0:
                continue
            spread = ahead + blur + spots[i, VARIANCE]
            miss = square / (2 * spread)
            fit = (0.9 * np.exp(-miss) + 0.1 / 6 * np.exp(-miss / 6)) / (2 * np.pi * spread)
            gain = _merit(spots, i, gap, usual_z) + np.log(fit)
            if gain > best:
                best, chosen = gain, i
        if chosen < 0:
            continue
        cross = pv + dt * vv + swerve * dt**2 / 2
        spread = ahead + blur + spots[chosen, VARIANCE]
        off_x, off_y = spots[chosen, X] - aim_x, spots[chosen, Y] - aim_y
        x, y = aim_x + off_x * ahead / spread, aim_y + off_y * ahead / spread
        vx, vy = vx + off_x * cross / spread, vy + off_y * cross / spread
        vv += swerve * dt - cross**2 / spread
        pp, pv = ahead * (1 - ahead / spread), cross * (1 - ahead / spread)
        if wander:
            wander += WANDER_RATE * (min((off_x**2 + off_y**2) / (2 * dt), 4 * wander) - wander)
        usual_z *= (spots[chosen, Z] / usual_z) ** 0.3
        members[count] = last = chosen
        count, gap = count + 1, 0
        pending, waiting = pending + best, waiting + 1
        if np.hypot(x - anchor_x, y - anchor_y) >= config.chain_step:
            score, steps = score + pending / waiting, steps + 1
            anchor_x, anchor_y, pending, waiting = x, y, 0.0, 0
    return score, steps, count
