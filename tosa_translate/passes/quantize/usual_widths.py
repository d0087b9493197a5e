"""The types that tensors have when nothing has been measured."""

from __future__ import annotations

from ...ir.dtypes import I8, I16, DType
from ...ir.graph import Tensor
from ...targets.preferences import Preferences
from .layers.base import SHARING, Layer
from .layers.weighted import Product
from .network import Network
from .plan import Widths


def takes_wide(layer: Layer, tensor: Tensor, preferences: Preferences) -> bool:
    """Whether that input may be i16. Weights cannot, nor for every consumer a `matmul`'s."""
    if not isinstance(layer, Product):
        return True
    if layer.op.kind.traits.convolution:
        return tensor is not layer.op.inputs[1]
    return preferences.matmul_dtype is I16


def usual_widths(network: Network, dtype: DType, preferences: Preferences) -> Widths:
    """`dtype` is for activations. With i8, a tensor is i16 if a layer gains and none objects."""
    widest: dict[Tensor, DType] = {}  # that its users allow, and theirs if they share its encoding
    sensitive: set[Tensor] = set()  # a later layer magnifies their rounding errors

    def allowed_by(user: Layer, tensor: Tensor) -> list[DType]:
        allowed = [dtype] if user.multiplies else []
        allowed += [] if takes_wide(user, tensor, preferences) else [I8]
        return [*allowed, widest[user.output]] if user.role in SHARING else allowed

    def magnifies(user: Layer) -> bool:
        return user.takes_wide or (user.output in sensitive and not user.isolates_input)

    for tensor in network.sharing:
        users = network.users[tensor]
        allowed = [each for user in users for each in allowed_by(user, tensor)]
        allowed += [dtype] if tensor in network.outputs else []
        widest[tensor] = I8 if I8 in allowed else I16
        if widest[tensor] is I16 and any(map(magnifies, users)):
            sensitive.add(tensor)

    chosen = {}
    for leader, members in network.members.items():
        producers = [network.producers[t] for t in members if t in network.producers]
        gains = leader in sensitive or any(producer.gives_wide for producer in producers)
        has_input = len(producers) < len(members)  # which stays narrow
        chosen[leader] = widest[leader] if dtype is I16 or (gains and not has_input) else I8
    return Widths(chosen)
