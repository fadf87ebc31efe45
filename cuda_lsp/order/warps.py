"""The order that a warp's barriers, shuffles and votes give to the accesses of its lanes.

An access is placed by its step, the number of warp operations that the block has made before it.
"""

from functools import cached_property

from cuda_lsp.execute import lanes
from cuda_lsp.execute.lanes import Lanes, Mask, np
from cuda_lsp.execute.trace import Trace, WarpOperation
from cuda_lsp.execute.values import UINT64, number


class WarpOrder:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._warp = trace.warp

    @cached_property
    def _operations(self) -> list[WarpOperation]:
        return [event for event in self._trace.events if type(event) is WarpOperation]

    @cached_property
    def _epochs(self) -> Lanes:
        """For each step and warp, how often all of its lanes have met."""
        nobody = np.zeros(self._trace.threads, "bool")
        callers = [nobody, *(each.mask if self._is_for_all(each) else nobody for each in self._operations)]
        return np.logical_or.reduceat(np.array(callers), np.arange(0, len(nobody), self._warp), axis=1).cumsum(axis=0)

    def apart(self, words: Lanes, threads: Lanes, step: int) -> Lanes:
        """Numbers words anew, so that two are equal only within one warp, and between two meetings of all its lanes."""
        steps, count = self._epochs.shape
        warps = threads // self._warp
        return (words * count + warps) * steps + self._epochs[step][warps]

    def orders(self, earlier: Lanes, first_step: int, later: Lanes, last_step: int) -> Mask:
        """For pairs of lanes, whether a chain of operations with partial masks leads from one to the other."""
        warp = self._warp
        reached = np.broadcast_to(np.eye(warp, dtype="bool"), (self._epochs.shape[1], warp, warp))
        are_ordered = np.zeros(len(earlier), "bool")
        for operation in self._operations[first_step:last_step]:
            if not self._is_for_all(operation):
                named = self._named(operation)
                reached = reached | reached @ named.transpose(0, 2, 1) @ named
                if (are_ordered := reached[earlier // warp, earlier % warp, later % warp]).all():
                    break
        return are_ordered

    def _is_for_all(self, operation: WarpOperation) -> bool:
        """A mask that is not known is taken to name all lanes."""
        everyone = 2**self._warp - 1
        return operation.members is None or (number(operation.members) or 0) & everyone == everyone

    def _named(self, operation: WarpOperation) -> Mask:
        """For each warp and calling lane, the lanes that it meets. A mask without its caller counts as full."""
        assert operation.members
        warp, threads, members = self._warp, self._trace.threads, operation.members
        masks = lanes.cast(lanes.spread(members.value, members.width, threads), UINT64)
        named = (masks[:, None] >> np.arange(warp, dtype="uint64")) & 1 != 0
        named[~named[np.arange(threads), np.arange(threads) % warp]] = True
        named &= operation.mask[:, None]
        return np.pad(named, ((0, -threads % warp), (0, 0))).reshape(-1, warp, warp)
