"""LanceDB and fastembed. `bench.peers` runs this in their own environments, and reads the last line that it prints."""

import json
import shutil
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

QUANTIZED = "onnx/model_quantized.onnx"


def fastembed_model(name: str, weights: str, folder: Path, threads: int | None = None) -> Any:
    """Its own copy of the model is in full precision, and reads 256 tokens. Here it gets one of our model's files."""
    from fastembed import TextEmbedding
    from huggingface_hub import hf_hub_download

    for file in "config.json", "tokenizer.json", "special_tokens_map.json":
        shutil.copyfile(hf_hub_download(name, file), folder / file)
    (folder / "tokenizer_config.json").write_text(json.dumps({"model_max_length": 256, "pad_token": "[PAD]"}))
    shutil.copyfile(hf_hub_download(name, weights), folder / "model.onnx")
    return TextEmbedding("sentence-transformers/all-MiniLM-L6-v2", specific_model_path=str(folder), threads=threads)


def lancedb_hybrid(folder: Path) -> dict[str, object]:
    """From a question to its hits, in one process, so it pays for no HTTP and no permissions."""
    import lancedb
    import pyarrow

    given = json.loads((folder / "given.json").read_text())
    vectors = np.fromfile(folder / "vectors", np.int8).reshape(len(given["texts"]), -1).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    column = pyarrow.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
    table = lancedb.connect(folder / "db").create_table("t", pyarrow.table({"text": given["texts"], "vector": column}))
    table.create_fts_index("text")
    table.create_index(metric="cosine", index_type="IVF_SQ")
    # With more threads it embeds sooner, but they go on spinning, and hold up the search by more than that.
    model = fastembed_model(given["model"], QUANTIZED, folder, threads=1)

    def median_ms(vector_of: Callable[[str], Any]) -> float:
        times = []
        for question in 2 * given["questions"]:
            started = time.perf_counter()
            search = table.search(query_type="hybrid").vector(vector_of(question)).text(question)
            assert search.distance_type("cosine").select(["text"]).limit(10).to_list()
            times.append(time.perf_counter() - started)
        return median(times[len(times) // 2 :]) * 1000

    def embed(question: str) -> Any:
        return next(iter(model.query_embed(question)))

    ready = {question: embed(question) for question in given["questions"]}
    return {"ms": median_ms(embed), "ms_given_the_vector": median_ms(ready.__getitem__)}


def fastembed_speed(folder: Path) -> dict[str, object]:
    given, measured = json.loads((folder / "given.json").read_text()), {}
    for kind, weights in ("as_it_comes", "onnx/model.onnx"), ("same_file", QUANTIZED):
        model = fastembed_model(given["model"], weights, folder)
        started = time.perf_counter(), time.process_time()
        count = len(list(model.embed(given["texts"])))
        wall, cpu = time.perf_counter() - started[0], time.process_time() - started[1]
        measured[kind] = {"per_s": count / wall, "cpu_ms": cpu / count * 1000}
        del model
    return measured


if __name__ == "__main__":
    peer, folder = sys.argv[1:]
    measure = {"lancedb": lancedb_hybrid, "fastembed": fastembed_speed}[peer]
    print(json.dumps({"version": version(peer), **measure(Path(folder))}))
