"""The execution policies of Thrust's algorithms, which name a stream and say whether to wait for it."""

from typing import NamedTuple

from cuda_lsp.api import cccl
from cuda_lsp.execute.host.trace import Step
from cuda_lsp.execute.values import ZERO, Input, Value

_STREAM = "stream"


class Policy(NamedTuple):
    stream: Value
    waits: bool


def is_device_policy(value: Value | None) -> bool:
    return isinstance(value, Input) and value.name.lstrip(":") in cccl.DEVICE_POLICIES


def on_stream(policy: Input, stream: Value) -> Input:
    """Returns the value of `policy.on(stream)`."""
    bound = Input(policy.name, policy.kind, None, policy.site)
    bound.facts[_STREAM] = stream
    return bound


def policy_of(step: Step) -> Policy | None:
    """None unless the step is an algorithm that is known to be given one of the device's own policies."""
    first = step.arguments[0] if step.arguments and step.routine and step.routine.library == "thrust" else None
    if not isinstance(first, Input) or not is_device_policy(first):
        return None
    waits = step.name in cccl.WITH_RESULTS or not first.name.endswith(cccl.NO_WAIT_POLICY)
    return Policy(first.facts.get(_STREAM, ZERO), waits)
