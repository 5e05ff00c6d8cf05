"""The update rules. Each flips a spin when ΔE < T * noise(u), with u uniform.

    metropolis   noise = ln(1 / u)         P(flip) = min(1, exp(-ΔE / T))
    glauber      noise = ln((1 - u) / u)   P(flip) = 1 / (1 + exp(ΔE / T))
    hopfield     noise = 0                 flips only when ΔE < 0

One number, the `softness` (0 or 1), separates the first two, and Hopfield is either of them at T = 0.
A compiled loop therefore serves every rule.
"""

from numpy import float32, int32

from . import checks
from .random import Array, uniform, view

SOFTNESS = {"metropolis": float32(0), "glauber": float32(1), "hopfield": float32(0)}
ALIASES = {"boltzmann": "glauber", "gibbs": "glauber"}


def named(rule: str, *others: str) -> str:
    """The usual name of a rule, or one of `others`."""
    rule = checks.choice(rule, "rule", [*others, *SOFTNESS, *ALIASES])
    return ALIASES.get(rule, rule)


def noise(bits: Array, softness: Array) -> Array:
    """The rule's float32 noise, from 32 random bits."""
    return minus_log(odds(uniform(bits), softness))


def odds(u: Array, softness: Array) -> Array:
    """exp(-noise), which for Metropolis is u itself."""
    return u / (float32(1) - u * softness)


def flip_probability(ratio: Array, softness: Array) -> Array:
    """P(noise > ratio): the chance of a flip for which ΔE / T is `ratio`."""
    xp = ratio.__array_namespace__()
    return xp.minimum(1 / (softness + xp.exp(xp.clip(ratio, -700, 700))), 1)


def minus_log(x: Array) -> Array:
    """-ln x of a positive float32, to a relative 1e-6, in operations that vectorise everywhere."""
    exponent = (view(x, int32) - int32(0x3F3504F3)) & int32(-(2**23))  # leaves a mantissa between √½ and √2
    m = view(view(x, int32) - exponent, float32) - float32(1)
    series = m * float32(0.10008562) - float32(0.16168774)
    series = series * m + float32(0.17263540)
    series = series * m - float32(0.19909054)
    series = series * m + float32(0.24969498)
    series = series * m - float32(0.33334626)
    series = series * m + float32(0.50000367)
    return (series * m - float32(1)) * m - exponent.astype(float32) * float32(0.69314718 / 2**23)
