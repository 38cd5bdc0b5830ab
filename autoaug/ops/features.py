"""Operations that act inside the model while it trains. They need `FeatureLoss`, or the built-in fine-tuning."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from autoaug.ops.registry import operation

if TYPE_CHECKING:
    from torch import Tensor

    from autoaug.ops.states import Fired, States

# From 0 for the first layer's output to 1 for the last's, so that a policy suits a model of any depth.
Depth = Annotated[float, Field(ge=0, le=1)]


@operation(feature=True, magnitude="share of tokens erased")
def token_cutoff(step: "Fired") -> None:
    """Erases the embeddings of single tokens."""
    step.change("embeddings", lambda states: states.values * ~states.tokens())


@operation(feature=True, magnitude="share of channels erased")
def feature_cutoff(step: "Fired") -> None:
    """Erases some channels of every token's embedding."""
    step.change("embeddings", lambda states: states.values * ~states.channels())


@operation(feature=True, magnitude="share of tokens erased")
def span_cutoff(step: "Fired") -> None:
    """Erases the embeddings of one run of tokens."""
    step.change("embeddings", lambda states: states.values * ~states.token_run())


@operation(feature=True, magnitude="the noise's size as a share of each embedding's")
def embedding_noise(step: "Fired") -> None:
    """Adds Gaussian noise to the embeddings."""
    step.change("embeddings", lambda states: states.values + states.noise())


@operation(feature=True, magnitude="share of tokens, and of channels, that are masked")
def hidden_mask(
    step: "Fired",
    *,
    kind: Literal["zero", "mix", "cut"] = "zero",
    over: Literal["both", "tokens", "channels"] = "both",
    depth: Depth = 0.5,
) -> None:
    """Zeroes a run of a hidden layer's tokens and channels, mixes it with another row's, or cuts that row's in."""

    def masked(states: "States") -> "Tensor":
        mask = (states.token_run() & (over != "channels")) | (states.channel_run() & (over != "tokens"))
        other = states.others()
        return states.values.where(~mask, {"zero": 0 * other, "mix": (states.values + other) / 2, "cut": other}[kind])

    step.change(depth, masked)


@operation(feature=True, magnitude="the largest share of the other row; each share is drawn evenly up to it")
def mixup(step: "Fired", *, at: Literal["pooled", "embeddings", "hidden"] = "pooled", depth: Depth = 0.5) -> None:
    """Blends a row, and its label, with another row of the batch."""
    step.mix(depth if at == "hidden" else at)


@operation(feature=True, magnitude="the step's length as a share of the length of the row's embeddings")
def adversarial(step: "Fired") -> None:
    """Moves the embeddings a step in the direction that raises the loss."""
    step.effects.push += step.strength


@operation(feature=True, magnitude="share of the label that is spread over all classes")
def label_smooth(step: "Fired") -> None:
    """Softens the label of a row that an earlier or later step has changed."""
    step.effects.smoothing += step.strength


@operation(feature=True, magnitude="the weight of the agreement beside the labels' loss")
def consistency(step: "Fired") -> None:
    """Makes a further view of the row, and of an unlabelled text if there are any, agree with its original."""
    step.effects.agreement += step.strength
