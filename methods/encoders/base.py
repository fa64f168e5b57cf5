"""The encoder base class, with the layer loop, prompt hooks and freezing, and the encoder registry."""

from dataclasses import replace
from typing import ClassVar, Self

from torch import Tensor, nn

from weakgraph.methods.encoders import freezing
from weakgraph.methods.encoders.deduplication import Locality, plan_layer_batches
from weakgraph.methods.encoders.hooks import Messages, Prompt
from weakgraph.methods.encoders.layer import Layer
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.graph.items import MAX_CACHED_BYTES
from weakgraph.methods.ops.layers import dropout
from weakgraph.methods.ops.lazy_features import LowRank, Rows
from weakgraph.methods.ops.snapshots import WeightSnapshot, compute_cached
from weakgraph.methods.registry import Registry
from weakgraph.methods.specs import EncoderShape


class Encoder(nn.Module):
    """A stack of layers of one width. A subclass sets `layer` and is registered in `ENCODERS`.

    Args:
        shape: The number of input features, the width and the number of layers.
    """

    layer: ClassVar[type[Layer]]
    """The class of each layer."""
    dropout_rate: float = 0.5
    drops_output: ClassVar[bool] = False
    """Whether dropout follows the last layer too."""
    normalizes_output: ClassVar[bool] = False
    """Whether layers end in a normalization, so that a term added there must be normalized too."""
    passes_messages: ClassVar[bool] = True
    """Whether layers pass messages along edges."""
    attends_globally: ClassVar[bool] = False
    """Whether every node attends to all nodes of its graph. The features are then embedded first."""
    locality: ClassVar[Locality | None] = None
    """What a layer reads, if only a node's neighborhood. Evaluation can then deduplicate nodes."""

    def __init__(self, shape: EncoderShape) -> None:
        super().__init__()
        self.shape = shape
        first_width = shape.width if self.attends_globally else shape.features
        self.input_widths = [first_width] + [shape.width] * (shape.layers - 1)
        self.layers: list[Layer] = nn.ModuleList(  # type: ignore[assignment]
            type(self).layer(inputs, shape.width) for inputs in self.input_widths
        )
        self._has_frozen_statistics = False
        self._snapshot: WeightSnapshot | None = None

    def freeze(self, batch_norm_drifts: bool = False) -> Self:
        """Stop training the parameters, and return self.

        Outputs are then cached, for as long as the weights keep their values and require no gradient.

        Args:
            batch_norm_drifts: Whether batch norm still updates its statistics in training mode.
        """
        self._has_frozen_statistics = not batch_norm_drifts
        freezing.store_weights_transposed(self.layers[0])

        def take_snapshot(module: nn.Module) -> WeightSnapshot | None:
            drifts = batch_norm_drifts and next(module.buffers(), None) is not None
            return None if drifts else freezing.take_snapshot(module.modules())

        self._snapshot = take_snapshot(self)
        # Later layers' inputs vary with dropout and prompts, so their outputs are never cached.
        self.layers[0].snapshot = take_snapshot(self.layers[0])
        # Computing the output takes a few tensors of its size.
        self.layers[0].max_cached_nodes = MAX_CACHED_BYTES // (16 * self.shape.width)
        return self.requires_grad_(False).train(self.training)

    def train(self, mode: bool = True) -> Self:
        """Set the training mode. Frozen batch norm stays in evaluation mode."""
        super().train(mode)
        if mode and self._has_frozen_statistics:
            freezing.fix_batch_norm_statistics(self)
        return self

    def validate_snapshot(self) -> WeightSnapshot | None:
        """Return the snapshot that `freeze` took if the encoder is still frozen, and otherwise None."""
        return freezing.validate_snapshot(self._snapshot, self.modules())

    def embed(self, x: Rows, batch: Batch) -> Rows:
        """Return the first layer's input, from the features `x` of `batch`."""
        return x

    def activate(self, out: Tensor, inplace: bool) -> Tensor:
        """Apply ReLU and dropout, between two layers."""
        return dropout(out.relu_() if inplace else out.relu(), self.dropout_rate, self.training)

    def nodes(self, batch: Batch, prompt: Prompt | None = None) -> Tensor:
        """Return node embeddings, of shape [num_nodes, width].

        Args:
            batch: The graphs to encode.
            prompt: Adds terms to the features, messages or layer outputs.
        """
        return self.merge_prompt_term(*self.forward_last_layer(batch, prompt or _NO_PROMPT))

    def forward(self, batch: Batch, prompt: Prompt | None = None) -> Tensor:
        """Return item embeddings, of shape [num_items, width]: the readout of `nodes`.

        Args:
            batch: The graphs to encode.
            prompt: Adds terms to the features, messages or layer outputs.
        """
        if self.training and self.drops_output:
            return batch.readout @ self.nodes(batch, prompt)
        if prompt is None and not self.training and (snapshot := self.validate_snapshot()):
            # Computed once, so deduplication costs more than it saves: `Prompt()` is not local.
            return compute_cached(batch.x, self, snapshot, lambda: self._forward_pooled(batch, Prompt()))
        return self._forward_pooled(batch, prompt or _NO_PROMPT)

    def forward_last_layer(
        self, batch: Batch, prompt: Prompt, pool: bool = False
    ) -> tuple[Tensor, LowRank | None]:
        """Run all layers, without adding the prompt's term to the last output.

        Args:
            batch: The graphs to encode.
            prompt: Adds terms to the features, messages or layer outputs.
            pool: Whether to apply the readout to the last output.

        Returns:
            The last output, [num_nodes, width] or with `pool` [num_items, width], and the prompt's term,
            [num_nodes, width].
        """
        locality = self.locality if prompt.is_local and not self.training else None
        steps = plan_layer_batches(batch, len(self.layers), locality)
        h = self.embed(_add_feature_prompt(steps[0].batch.x, prompt), steps[0].batch)
        for index, step in enumerate(steps[:-1]):
            messages, term = self._call_hooks(prompt, index, h, step.batch)
            out = self.layers[index](h, step.batch, messages)
            out = out if term is None else term.added_to(out)
            # An unprompted output on a batch's input features may be cached, and must not be overwritten.
            is_shared = h.memo is not None and messages is None and term is None
            h = Rows(self.activate(out, inplace=not is_shared), step.output_index)
        last = self.layers[-1]
        messages, term = self._call_hooks(prompt, len(steps) - 1, h, batch)
        return (last.forward_pooled if pool else last)(h, batch, messages), term

    def _call_hooks(
        self, prompt: Prompt, index: int, h: Rows, batch: Batch
    ) -> tuple[Messages | None, LowRank | None]:
        """Return what `prompt` adds to the messages and to the output of layer `index`."""
        # The default hook would not read the edges, which a batch builds only on demand.
        has_messages = getattr(prompt.messages, "__func__", None) is not Prompt.messages
        messages = prompt.messages(index, h, self.layers[index].edges(batch)) if has_messages else None
        return messages, prompt.output(index, h, batch)

    def merge_prompt_term(self, out: Tensor, term: LowRank | None) -> Tensor:
        """Return node embeddings, [num_nodes, width], from the two results of `forward_last_layer`."""
        out = out if term is None else term.added_to(out)
        return dropout(out, self.dropout_rate, self.training) if self.drops_output else out

    def _forward_pooled(self, batch: Batch, prompt: Prompt) -> Tensor:
        out, term = self.forward_last_layer(batch, prompt, pool=True)
        return out if term is None else out + term.pool(batch.readout)


def _add_feature_prompt(x: Rows, prompt: Prompt) -> Rows:
    shift = prompt.features(x)
    return x if shift is None else replace(x, shift=shift, memo=None)


class _NoPrompt(Prompt):
    is_local = True


_NO_PROMPT = _NoPrompt()
ENCODERS: Registry[type[Encoder]] = Registry("weakgraph.methods.encoders")


def build_encoder(shape: EncoderShape, weights: dict[str, Tensor] | None = None) -> Encoder:
    """Return a new, trainable encoder.

    Args:
        shape: The architecture and its dimensions.
        weights: A state dict to load. Default: random initialization.
    """
    encoder = ENCODERS[shape.architecture](shape)
    if weights:
        encoder.load_state_dict(weights)
    return encoder
