"""What Tree-PLAN is timed against: plain Transformers on CTranslate2, with random weights.

Weights do not affect the time once the number of words to write is fixed, so nothing is downloaded.
"""

import time
from typing import NamedTuple

import ctranslate2
import numpy as np
from ctranslate2.specs import attention_spec, common_spec, model_spec, transformer_spec

_TRIES = 3
"""Of each choice, so that a slow spell of the machine does not rule out a peer's best."""


class Peer(NamedTuple):
    title: str
    width: int
    heads: int
    layers: tuple[int, int]
    feed_forward: int
    words: int
    t5: bool = False


SAME_SIZE = Peer("CTranslate2, `small` size", 128, 4, (3, 2), 384, 2_000)
PAPER_SIZE = Peer("CTranslate2, `paper` size", 300, 6, (4, 3), 1200, 30_000)
T5_SMALL = Peer("T5-small on CTranslate2", 512, 8, (6, 6), 2048, 32_128, t5=True)


def build(peer, folder):
    t5 = {"relative_attention_bias": True, "rms_norm": True} if peer.t5 else {}
    spec = transformer_spec.TransformerSpec.from_config(peer.layers, peer.heads, **t5)
    rng, width = np.random.default_rng(0), peer.width

    def weights(*shape):
        return rng.standard_normal(shape, np.float32) * shape[-1] ** -0.5

    def linear(part, rows, columns):
        part.weight = weights(rows, columns)
        if not peer.t5:
            part.bias = weights(rows)

    def fill(part, path, _):
        if isinstance(part, common_spec.LayerNormSpec):
            part.gamma = np.ones(width, np.float32)
            if not peer.t5:
                part.beta = np.zeros(width, np.float32)
        elif isinstance(part, common_spec.EmbeddingsSpec):
            part.weight = weights(peer.words, width)

    model_spec.visit_spec(spec, fill)
    for layer in [*spec.encoder.layer, *spec.decoder.layer]:
        linear(layer.ffn.linear_0, peer.feed_forward, width)
        linear(layer.ffn.linear_1, width, peer.feed_forward)
        for attention in vars(layer).values():
            if isinstance(attention, attention_spec.MultiHeadAttentionSpec):
                for part, matrices in zip(
                    attention.linear, (3, 1) if len(attention.linear) == 2 else (1, 2, 1), strict=True
                ):
                    linear(part, matrices * width, width)
        if peer.t5:
            layer.self_attention.relative_attention_bias = weights(32, peer.heads)
            layer.self_attention.relative_attention_max_distance = np.dtype("int32").type(128)
    spec.decoder.projection.weight = weights(peer.words, width)
    vocabulary = ["<unk>", "<s>", "</s>", *map(str, range(peer.words - 3))]
    spec.register_source_vocabulary(vocabulary)
    spec.register_target_vocabulary(vocabulary)
    spec.validate()
    spec.optimize()
    spec.save(str(folder))


class Runner:
    """A peer at its best compute type and batch size. It is handed tokens, and its text is not assembled."""

    def __init__(self, peer, folder, words_in, words_out, sizes):
        build(peer, folder)
        rng = np.random.default_rng(0)
        self.inputs = rng.integers(peer.words - 3, size=(4 * max(sizes), words_in)).astype(str).tolist()
        self.words_out = words_out
        rates = {}
        for kind in sorted(ctranslate2.get_supported_compute_types("cpu") - {"int8_float32"}):
            translator = ctranslate2.Translator(str(folder), compute_type=kind, inter_threads=1, intra_threads=1)
            self._rate(translator, 2, 2)
            for size in sizes * _TRIES:
                choice, found = (kind, size, translator), self._rate(translator, size, max(size, max(sizes) // 2))
                rates[choice] = max(found, rates.get(choice, 0))
        self.kind, self.size, self.translator = max(rates, key=rates.get)
        self.rows = max(self.size, min(len(self.inputs), round(max(rates.values()) / self.size) * self.size))

    def rate(self):
        return self._rate(self.translator, self.size, self.rows)

    def _rate(self, translator, size, rows):
        lengths = {"min_decoding_length": self.words_out, "max_decoding_length": self.words_out}
        started = time.perf_counter()
        results = translator.translate_batch(self.inputs[:rows], max_batch_size=size, beam_size=1, **lengths)
        seconds = time.perf_counter() - started
        assert all(len(result.hypotheses[0]) == self.words_out for result in results)
        return rows / seconds
