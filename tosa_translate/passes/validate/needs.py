"""Works out the least target that runs a graph, and where the graph exceeds a given target."""

from typing import NamedTuple

from ...ir.dtypes import RELEASE
from ...ir.profiles import LEVELS, PROFILES, Needs, Target
from ...ir.type_rows import Support
from ...support.diagnostics import Refusal


class Finding(NamedTuple):
    """`severity` is "error", "warning", or "version": an error even without validation."""

    refusal: Refusal
    severity: str = "error"


class NeedsCollector:
    """Each method notes one need of the graph, and gives the findings if the target lacks it."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self._is_named = target.profiles is not None or target.extensions is not None
        self._version, self._level = RELEASE, "8K"
        self._profiles: set[tuple[str, ...]] = set()
        self._extensions: set[str] = set()
        self._unsupported: dict[str, str] = {}

    def result(self) -> Needs:
        profiles = [p for p in PROFILES if (p,) in self._profiles] or [PROFILES[0]]
        unsupported = list(self._unsupported.values())
        return Needs(self._version, profiles, sorted(self._extensions), self._level, unsupported)

    def version(self, version: str, what: str) -> list[Finding]:
        self._version = max(self._version, version)
        if version <= (self.target.version or version):
            return []
        message = f"{what} needs TOSA {version}, but {self.target.version} was asked for"
        narrow = ", or --narrow-i64" if "i64" in what else ""
        return [Finding(Refusal(message, f"add --tosa-version {version}{narrow}"), "version")]

    def level(self, usage: list[tuple[str, int]]) -> list[Finding]:
        found, asked = [], self.target.level
        for limit, amount in usage:
            if amount > LEVELS["8K"][limit]:
                break
        else:
            return []
        for limit, amount in dict(sorted(usage)).items():  # the greatest of each
            exceeded = [level for level, limits in LEVELS.items() if amount > limits[limit]]
            if not exceeded:
                continue
            level = asked or exceeded[-1]
            message = f"it needs a {limit} of {amount}, and level {{}} has {{}}".format
            self._level = "none"
            if "none" in exceeded:
                self._unsupported[limit] = message("none", LEVELS["none"][limit])
            if level not in exceeded:
                continue
            if asked:
                help = "change the model, or --level"
            elif level == "8K" and limit == "MAX_RANK":
                help = "the reference model refuses that; --consumer merges axes where it can"
            elif level == "8K":
                help = "run the reference model with --tosa_level NONE; --level none says you know"
            else:
                help = "no consumer is bound to take it; change the model"
            refusal = Refusal(message(level, LEVELS[level][limit]), help, limit)
            found.append(Finding(refusal, "error" if asked else "warning"))
        return found

    def choose(self, ways: list[Support]) -> Support | None:
        """Of the ways to support a combination of types, the one that suits the target best."""
        usable = [way for way in ways if not (way.tolerated and self._is_named)]
        return min(usable, key=lambda w: (not self._offers(w), w.version), default=None)

    def support(self, way: Support, extensions: set[str], what: str) -> list[Finding]:
        """`extensions` are needed besides those of `way`. `what` names the operator's types."""
        self._version = max(self._version, way.version)
        self._profiles.add(way.profiles)
        self._extensions |= (extensions := extensions | way.extensions)
        if way.tolerated:
            self._unsupported[what] = f"the specification has no {what}, though consumers take it"
        found = []
        if not self._offers(way):
            message = f"it needs the profile {way.profiles[0]}, which the target lacks"
            help = f"if the target does have it, add --profile {way.profiles[0]}"
            found.append(Finding(Refusal(message, help)))
        for extension in sorted(extensions - (self.target.extensions or set())):
            if self._is_named:
                message = f"it needs the extension {extension}, which the target lacks"
                help = f"if the target does have it, add --extension {extension}"
                found.append(Finding(Refusal(message, help)))
        return found

    def _offers(self, way: Support) -> bool:
        return self.target.profiles is None or not self.target.profiles.isdisjoint(way.profiles)
