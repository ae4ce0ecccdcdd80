"""The protocol of `catint ask` against llama.cpp's server, which conda-forge has, and a small real model."""

import json
import shutil
import socket
import struct
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

from catint_spark.errors import UserError
from catint_spark.review.chat import ChatClient
from catint_spark.review.prompts import INSTRUCTION, category_prompt

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama-server")]

MODEL, REVISION = "HuggingFaceTB/SmolLM2-135M-Instruct", "12fd25f77366fa6b3b4b768ec3050bf629380bac"
# From the names in safetensors to those in GGUF, in this order.
NAMES = {
    "model.embed_tokens": "token_embd",
    "model.norm": "output_norm",
    "model.layers": "blk",
    "input_layernorm": "attn_norm",
    "post_attention_layernorm": "ffn_norm",
    "self_attn.o_proj": "attn_output",
    "self_attn.": "attn_",
    "mlp.": "ffn_",
    "_proj": "",
}


def model_file(name):
    return Path(hf_hub_download(MODEL, name, revision=REVISION))


def packed(value):
    """A value's GGUF type and bytes."""
    if isinstance(value, str):
        return 8, struct.pack("<Q", len(value.encode())) + value.encode()
    if isinstance(value, list):
        return 9, struct.pack("<IQ", packed(value[0])[0], len(value)) + b"".join(packed(item)[1] for item in value)
    kind, code = {int: (4, "<I"), float: (6, "<f"), np.int32: (5, "<i")}[type(value)]
    return kind, struct.pack(code, value)


def tensors(config):
    data = model_file("model.safetensors").read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    heads = {"attn_q": config["num_attention_heads"], "attn_k": config["num_key_value_heads"]}
    for name, entry in json.loads(data[8:start]).items():
        if name != "__metadata__":
            bits = np.frombuffer(data[start + entry["data_offsets"][0] : start + entry["data_offsets"][1]], np.uint16)
            values = (bits.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])
            for old, new in NAMES.items():
                name = name.replace(old, new)
            if count := heads.get(name.split(".")[-2]):  # llama.cpp interleaves the rotary pairs
                values = values.reshape(count, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
            yield name, values


def write_gguf(path):
    """llama.cpp's own converter needs PyTorch."""
    config, tokenizer = (json.loads(model_file(name).read_text()) for name in ("config.json", "tokenizer.json"))
    vocabulary, special = tokenizer["model"]["vocab"], {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    settings = {
        "general.architecture": "llama",
        "llama.context_length": 2048,
        "llama.embedding_length": config["hidden_size"],
        "llama.block_count": config["num_hidden_layers"],
        "llama.feed_forward_length": config["intermediate_size"],
        "llama.attention.head_count": config["num_attention_heads"],
        "llama.attention.head_count_kv": config["num_key_value_heads"],
        "llama.attention.layer_norm_rms_epsilon": config["rms_norm_eps"],
        "llama.rope.freq_base": float(config["rope_theta"]),
        "tokenizer.ggml.model": "gpt2",
        "tokenizer.ggml.pre": "smollm",
        "tokenizer.ggml.tokens": tokens,
        "tokenizer.ggml.token_type": [np.int32(3 if token in special else 1) for token in tokens],
        "tokenizer.ggml.merges": tokenizer["model"]["merges"],
        "tokenizer.ggml.eos_token_id": config["eos_token_id"],
    }
    weights, offset = dict(tensors(config)), 0
    head = b"GGUF" + struct.pack("<IQQ", 3, len(weights), len(settings))
    for name, (kind, value) in zip(settings, map(packed, settings.values()), strict=True):
        head += packed(name)[1] + struct.pack("<I", kind) + value
    for name, values in weights.items():
        head += packed(name)[1] + struct.pack(f"<I{values.ndim}QIQ", values.ndim, *values.shape[::-1], 0, offset)
        offset += values.nbytes
    with path.open("wb") as file:
        file.writelines([head, bytes(-len(head) % 32), *(values.tobytes() for values in weights.values())])


def test_a_real_server_takes_our_requests_and_our_key(tmp_path):
    write_gguf(model := tmp_path / "small.gguf")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["--host", "127.0.0.1", "--port", str(port), "--api-key", "secret", "--chat-template", "chatml"]
    with subprocess.Popen(["llama-server", "--model", model, "--threads", "1", "--predict", "40", *options]) as server:
        try:
            time.sleep(3)
            client = ChatClient(f"http://127.0.0.1:{port}/v1", "small", "secret")
            client.options["max_tokens"] = 40
            assert "Paris" in client.reply("Answer in one sentence.", "What is the capital of France?")
            prompt = category_prompt({"title": "Steel kettle"}, ["Home > Kettles", "Home > Lamps"])
            reply = client.reply(INSTRUCTION, prompt.text)
            print(reply, "->", prompt.answer(reply))
            assert reply
            assert "temperature" in client.options
            with pytest.raises(UserError, match="answered 401"):
                ChatClient(f"http://127.0.0.1:{port}/v1", "small", "wrong").reply(INSTRUCTION, prompt.text)
        finally:
            server.terminate()
    model.unlink()
