"""`Optimizer`: a rewriter that also knows what the optimizer's patterns may do."""

from __future__ import annotations

from collections.abc import Callable

from ...build.rewriter import Rewriter
from ...ir.graph import Graph, Operator, Tensor
from ...ir.profiles import Needs
from ...ops.table import OPS
from ...targets.preferences import Preferences

Simplification = Callable[[Operator, "Optimizer"], Tensor | None]


class Optimizer(Rewriter):
    def __init__(
        self, graph: Graph, needs: Needs, preferences: Preferences, *, fast_math: bool
    ) -> None:
        """`needs` are those of the graph as it is now. No rewrite may add to them."""
        super().__init__(graph)
        self.preferences, self.fast_math = preferences, fast_math
        self.unpredictable: set[Operator] = set()  # of constants, but without a defined result
        self._needs = needs
        self._supported: dict[tuple[str, ...], bool] = {}

    def supports(self, kind: str, *types: str) -> bool:
        """Whether every target that runs the graph has this operator, for these type columns."""
        if (key := (kind, *types)) not in self._supported:
            needs = self._needs
            self._supported[key] = any(
                way.version <= needs.version
                and not way.tolerated
                and way.extensions.issubset(needs.extensions)
                and any(profile in needs.profiles for profile in way.profiles)
                for way in OPS[kind].support(types)
            )
        return self._supported[key]
