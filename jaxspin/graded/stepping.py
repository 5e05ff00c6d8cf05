"""Making the steps of a continuous network, in compiled legs between which a run can be stopped."""

import time
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np

from ..runtime.devices import ONE_THREAD, Devices, Static
from ..runtime.stopping import Control
from .circuit import CircuitState, Flow, by_replica
from .descent import Descent

SETTLED = 1e-6  # the most that a settled output moves in a step
_QUICK_SECONDS = 0.1  # a leg that takes less may be followed by a longer one


@dataclass
class Stepper:
    """A network on its way.

    Attributes:
        flow: its dynamics.
        state: where it is.
        on: devices that each have a flow and a state of their own; None for plain arrays.
        one_thread: without devices, whether to keep to one thread of a CPU.
        steps: how many it has made.
        seconds: the time that they took.
    """

    flow: Flow
    state: CircuitState
    on: Devices | None = None
    one_thread: bool = False
    steps: int = 0
    seconds: float = 0.0

    def __post_init__(self) -> None:
        on = self.on
        updates = 2**25 if on is None else len(on) * 2 ** (29 if on.accelerated else 25)
        self._longest_leg = min(max(updates // self.state.u.size, 2), 100)
        self._next_leg = max(self._longest_leg // 16, 1)  # short, since a user's energy may be slow

    def compile(self) -> None:
        """Have the program ready, so that `seconds` will not include its compilation."""
        self._after(self.steps)

    def advance(self, last: int, control: Control | None = None, share_a_step: float = 0.0) -> bool:
        """Go on until `last` steps are made, and say whether that happened before `control` stopped."""
        while self.steps < last:
            if control is not None and control.stopped():
                return False
            end = min(self.steps + self._next_leg, last)
            began = time.perf_counter()
            self.state = self._after(end)
            seconds = time.perf_counter() - began
            if control is not None:
                control.progress += share_a_step * (end - self.steps)
            if seconds < _QUICK_SECONDS and end - self.steps == self._next_leg:
                self._next_leg = min(4 * self._next_leg, self._longest_leg)
            self.steps = end
            self.seconds += seconds
        return True

    def one_step_later(self) -> CircuitState:
        """The state against which `condition` judges the present one."""
        if not isinstance(self.flow, Descent):
            return self._after(self.steps + 1)
        if self.on is None:
            return jax.jit(Descent.probe)(self.flow, self.state)
        return self.on.run(Descent.probe, (), self.flow, self.state)

    def _after(self, last: int) -> CircuitState:
        """The state after one leg, which ends when `last` steps are made."""
        timing = Static(self._longest_leg), np.int32(self.steps), np.int32(last)
        if self.on is not None:
            return jax.block_until_ready(self.on.run(leg, timing, self.flow, self.state))
        program = _leg_on_one_thread if self.one_thread else leg
        return jax.block_until_ready(program(*timing, self.flow, self.state))


@jax.jit
def leg(length: Static, first: jax.Array, last: jax.Array, flow: Flow, state: CircuitState) -> CircuitState:
    """Make `length` steps but skip those from `last` on, so that one program serves runs of every length."""

    def move(state: CircuitState, time: jax.Array) -> tuple[CircuitState, None]:
        return jax.lax.cond(time < last, flow.move, lambda state, _: state, state, time), None

    return jax.lax.scan(move, state, first + jnp.arange(length.value, dtype=jnp.int32))[0]


_leg_on_one_thread = jax.jit(leg, compiler_options=ONE_THREAD)


@jax.jit
def condition(state: CircuitState, later: CircuitState) -> tuple[jax.Array, jax.Array]:
    """(settled, diverged) for each replica, judged by the state one step later."""
    finite = jnp.isfinite(state.u) & jnp.isfinite(state.v) & ~jnp.isnan(later.u)
    diverged = ~by_replica(finite).all(axis=0)
    return by_replica(abs(later.v - state.v) <= SETTLED).all(axis=0) & ~diverged, diverged
