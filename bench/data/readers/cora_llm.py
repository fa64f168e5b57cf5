"""Cora with model-labeled candidate sets: the classes that a language model named (He et al. 2024)."""

from pathlib import Path

import numpy as np
import pandas as pd
import torch

from weakgraph.bench.data.raw_graphs import RawGraphs
from weakgraph.bench.data.readers.encoding import from_arrays


def read_cora_llm(content_file: Path, citations_file: Path, predictions_file: Path) -> RawGraphs:
    """Read LINQS's Cora, whose rows the predictions follow. They number the classes alphabetically."""
    content = pd.read_csv(content_file, sep="\t", header=None, index_col=0)
    class_names, labels = np.unique(content.pop(content.columns[-1]).to_numpy(str), return_inverse=True)
    cited, citing = map(content.index.get_indexer, np.loadtxt(citations_file, dtype=int).T)
    candidates = torch.zeros(len(content), len(class_names), dtype=torch.bool)
    for row, line in zip(candidates, predictions_file.read_text().splitlines(), strict=True):
        row[[int(value) for value in line.split(",") if value]] = True
    x, ids = content.to_numpy(np.float32, copy=True), content.index.astype(str).tolist()
    raw = from_arrays(x, np.stack([citing, cited]), labels, candidates=candidates, ids=ids)
    raw.class_names = class_names.tolist()
    return raw
