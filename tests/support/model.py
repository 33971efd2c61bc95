"""Real models: all-MiniLM-L6-v2, which is small and widely mirrored, and a model2vec model distilled from it."""

from pathlib import Path

import numpy as np
from filelock import FileLock

DIMENSIONS = 256
FIRST_WORD = 1996  # the vocabulary lists special tokens and characters first, then words by frequency


def distilled_model(cache):
    folder = cache / f"minilm-static-{DIMENSIONS}"
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / "lock"):
        if not folder.exists():
            _distil(cache / "draft", cache / "hub")
            (cache / "draft").rename(folder)
    return folder


def sentence_encoder(cache):
    """The folder of the default sentence encoder, at the revision that Brain pins."""
    from huggingface_hub import hf_hub_download

    from brain_server.search.embedding import REVISIONS

    name = "Xenova/all-MiniLM-L6-v2"
    for file in ("onnx/model_quantized.onnx", "tokenizer.json"):
        path = hf_hub_download(name, file, revision=REVISIONS[name], cache_dir=cache / "hub")
    return Path(path).parent


def _distil(folder, hub):
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from model2vec import StaticModel
    from tokenizers import Tokenizer

    vocabulary = hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "tokenizer.json", cache_dir=hub)
    weights = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx", cache_dir=hub)
    tokenizer, encoder = Tokenizer.from_file(vocabulary), onnxruntime.InferenceSession(weights)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    size, start, end = (
        tokenizer.get_vocab_size(),
        tokenizer.token_to_id("[CLS]"),
        tokenizer.token_to_id("[SEP]"),
    )
    rows = []
    for ids in np.array_split(np.array([[start, token, end] for token in range(size)], np.int64), 60):
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        rows.append(encoder.run(None, feed)[0].mean(axis=1))
    table = np.concatenate(rows)
    table -= table.mean(axis=0)
    table = table @ np.linalg.eigh(table.T @ table)[1][:, ::-1][:, :DIMENSIONS]
    zipf = 1 / np.maximum(np.arange(size) - FIRST_WORD + 8.0, 3)
    rarity = 1e-4 / (1e-4 + zipf / zipf[FIRST_WORD:].sum())  # frequent words count less
    StaticModel((table * rarity[:, None]).astype(np.float32), tokenizer, normalize=True).save_pretrained(
        folder
    )
