"""A BERT sentence encoder in NumPy and float64, one sentence at a time, with Hugging Face's own tokenizer."""

import json
import struct

import numpy as np
from scipy.special import erf, softmax


def float_tensors(path):
    with open(path, "rb") as file:
        header = json.loads(file.read(struct.unpack("<Q", file.read(8))[0]))
        data = file.read()
    return {
        name: np.frombuffer(data[slice(*entry["data_offsets"])], "<f4").reshape(entry["shape"]).astype(float)
        for name, entry in header.items()
        if entry.get("dtype") == "F32"
    }


def encode(weights, config, ids):
    def dense(x, name):
        return x @ weights[name + ".weight"].T + weights[name + ".bias"]

    def norm(x, name):
        scaled = (x - x.mean(1)[:, None]) / np.sqrt(x.var(1)[:, None] + config["layer_norm_eps"])
        return scaled * weights[name + ".LayerNorm.weight"] + weights[name + ".LayerNorm.bias"]

    table = "embeddings.{}_embeddings.weight".format
    x = weights[table("word")][ids] + weights[table("position")][: len(ids)] + weights[table("token_type")][0]
    x = norm(x, "embeddings")
    for number in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{number}."
        parts = [dense(x, layer + "attention.self." + part) for part in ["query", "key", "value"]]
        heads = zip(*[np.hsplit(part, config["num_attention_heads"]) for part in parts])
        mixed = np.hstack([softmax(q @ k.T / np.sqrt(q.shape[1]), axis=1) @ v for q, k, v in heads])
        x = norm(x + dense(mixed, layer + "attention.output.dense"), layer + "attention.output")
        wide = dense(x, layer + "intermediate.dense")
        x = norm(x + dense(wide * (1 + erf(wide / np.sqrt(2))) / 2, layer + "output.dense"), layer + "output")
    return x.mean(0) / np.linalg.norm(x.mean(0))


def embed(folder, sentences):
    from tokenizers import BertWordPieceTokenizer

    tokenizer = BertWordPieceTokenizer(folder + "/vocab.txt")
    tokenizer.enable_truncation(256)
    with open(folder + "/config.json") as file:
        config = json.load(file)
    weights = float_tensors(folder + "/model.safetensors")
    return np.array([encode(weights, config, tokenizer.encode(sentence).ids) for sentence in sentences])
