"""The EdgePrompt method."""

from torch import nn

from weakgraph.methods.base.adapter import Adapter, AdapterParams, create_glorot_uniform, get_encoder_class
from weakgraph.methods.base.method import METHODS, Task
from weakgraph.methods.encoders.hooks import Messages, Prompt
from weakgraph.methods.ops.csr import CSRMatrix
from weakgraph.methods.ops.lazy_features import Rows
from weakgraph.methods.specs import Outline


class MessageAdapter(Adapter):
    """An adapter whose prompt is added to the encoder's messages."""

    @classmethod
    def refusal(cls, outline: Outline, params: AdapterParams) -> str | None:
        if not get_encoder_class(outline).passes_messages:
            assert outline.encoder is not None
            architecture = outline.encoder.architecture
            return f"it prompts the messages along edges, and the {architecture} encoder sends none"
        return super().refusal(outline, params)


class SharedEdgePrompt(Prompt):
    """One vector per layer, added to every message."""

    is_local = True

    def __init__(self, widths: list[int]) -> None:
        super().__init__()
        self.p = nn.ParameterList(create_glorot_uniform(1, width) for width in widths)

    def messages(self, layer: int, h: Rows, edges: CSRMatrix) -> Messages:
        return Messages(None, self.p[layer])


@METHODS.register("edgeprompt")
class EdgePrompt(MessageAdapter):
    """EdgePrompt: Fu, He and Li, "Edge Prompt Tuning for Graph Neural Networks" (ICLR 2025).

    Layer l sends the message h_u + p_l along every edge u → v, including a GCN's self-loops. This is the
    authors' formulation; the ProG benchmark's method of the same name adds the prompts to the nodes before
    the layer.

    Departures: none on GCN and GIN. On other encoders the prompt is likewise added to each message.
    """

    def __init__(self, task: Task, params: AdapterParams) -> None:
        super().__init__(task, params)
        self.prompt = SharedEdgePrompt(self.encoder.input_widths)
