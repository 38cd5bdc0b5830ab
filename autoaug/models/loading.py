"""Loading a Hugging Face model quietly, and never with its own code."""

from collections.abc import Callable
from typing import Any

import regex
import torch
from transformers import AutoConfig, AutoTokenizer
from transformers.utils import logging

from autoaug.errors import UserError
from autoaug.models import COPIED_FOLDERS
from autoaug.models.workers import device, has_bf16

_WORD = regex.compile(r"\p{Han}|(?:\p{L}\p{M}*){2,}")


def load_pretrained(name: str, loader: Callable[[Any], Any], *, lean: bool = False) -> tuple[Any, Any]:
    """The tokenizer and the frozen model. `loader` gives the class for a config. A `lean` model is never trained."""
    place, verbosity, bars = COPIED_FOLDERS.get(name, name), logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        config = AutoConfig.from_pretrained(place, trust_remote_code=False)
        tokenizer = AutoTokenizer.from_pretrained(place, trust_remote_code=False)
        # On a CPU the fused attention kernel's backward pass is several times slower than plain products.
        attention = "eager" if device().type == "cpu" and not lean else None
        dtype = torch.bfloat16 if lean and has_bf16() else torch.float32
        model = loader(config).from_pretrained(
            place, trust_remote_code=False, dtype=dtype, attn_implementation=attention
        )
    except (OSError, ValueError, ImportError) as error:
        setting = "name another under `models`" if lean else "give a folder as `model`"
        raise UserError(
            f"The model {name!r} could not be loaded. Check the name and the network, or {setting} in dataset.yaml. "
            f"The cause: {str(error).strip().splitlines()[0]}"
        ) from None
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
    return tokenizer, model.to(device()).eval().requires_grad_(False)


def whole_words(tokenizer: Any) -> dict[int, str]:
    """The tokens that are a word by themselves, and so no piece of one, no number and no mark of the model's."""
    numbers = sorted(set(range(len(tokenizer))) - set(tokenizer.all_special_ids))
    pieces = tokenizer.convert_ids_to_tokens(numbers)
    # WordPiece marks the pieces that go on a word, and the others mark those that begin one.
    marks_starts = sum(piece.startswith(("Ġ", "▁")) for piece in pieces) > len(pieces) / 10
    if marks_starts:
        numbers = [n for n, piece in zip(numbers, pieces, strict=True) if piece.startswith(("Ġ", "▁"))]
        pieces = [text.strip() for text in tokenizer.batch_decode([[n] for n in numbers])]
    # A vocabulary has every letter of many scripts, but only in Chinese is one by itself a word.
    return {n: word for n, word in zip(numbers, pieces, strict=True) if _WORD.fullmatch(word)}
