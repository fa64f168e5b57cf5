"""The loop that a PyG user writes around the references."""

from collections.abc import Iterator

import torch
from torch_geometric.data import Batch, Data
from torch_geometric.loader import DataLoader
from torch_geometric.utils import unbatch_edge_index

from references import contrastive, graphlora, partial, prompts, srp, strong
from references.encoders import candidate_loss, extract_subgraph
from weakgraph.bench.data.dataset import Dataset
from weakgraph.methods.graph.subgraphs import SeedNodeItems

PROMPTS = {
    "linear-probe": prompts.LinearProbe,
    "fine-tune": prompts.LinearProbe,
    "gpf": prompts.GPF,
    "gpf-plus": prompts.GPFPlus,
    "edgeprompt": prompts.EdgePrompt,
    "edgeprompt-plus": prompts.EdgePromptPlus,
    "graphlora": graphlora.GraphLoRA,
    "graphprompt": prompts.GraphPrompt,
    "all-in-one": prompts.AllInOne,
    "gppt": prompts.GPPT,
}
PARTIAL = {
    "cc": partial.CC,
    "uniform": partial.Uniform,
    "proden": partial.PRODEN,
    "pop": partial.POP,
    "cavl": partial.CAVL,
    "lws": partial.LWS,
    "deer": contrastive.DEER,
    "pico": contrastive.PiCO,
    "graphacl": contrastive.GraphACL,
}


def to_data_list(dataset: Dataset, items: torch.Tensor) -> list[Data]:
    """Return one `Data` per item."""
    if dataset.level == "node":
        graphs = [extract_subgraph(dataset.x, dataset.edge_index, item) for item in items.tolist()]
    else:
        owner = torch.repeat_interleave(dataset.ptr.diff())
        edges, x = (
            unbatch_edge_index(dataset.edge_index, owner, dataset.num_items),
            dataset.x.split(dataset.ptr.diff().tolist()),
        )
        graphs = [Data(x=x[item], edge_index=edges[item]) for item in items.tolist()]
    return graphs


def to_data(dataset: Dataset) -> Data:
    owner = torch.repeat_interleave(dataset.ptr.diff())
    return Data(x=dataset.x, edge_index=dataset.edge_index, batch=owner)


def create_adam(model: torch.nn.Module, params) -> torch.optim.Optimizer:
    trainable = [tensor for tensor in model.parameters() if tensor.requires_grad]
    return torch.optim.Adam(trainable, params.lr, weight_decay=params.weight_decay)


def take_step(optimizer: torch.optim.Optimizer, loss: torch.Tensor) -> None:
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


def train_epochs(name, method, task, dataset, scored_items, device) -> Iterator[None]:
    """Train the reference of `method`, and predict `scored_items` after each epoch."""
    if name == "strong":
        on_nodes = dataset.level == "node"
        data = to_data(dataset) if on_nodes else to_data_list(dataset, torch.arange(dataset.num_items))
        return strong.train_epochs(method, task, data, scored_items)
    if name == "graphlora-transfer":
        model = graphlora.GraphLoRATransfer(method, graphlora.compute_pair_weights(to_data(dataset)))
    elif name == "srp":
        model = srp.SRP(method, task.prepared)
    else:
        # Some references hold tensors that are not buffers, which `to` would not move.
        with torch.device(device):
            model = PROMPTS[name](method) if name in PROMPTS else PARTIAL[name](method, task.candidates)
    uses_full_graph = name == "graphlora-transfer" or isinstance(method.batches(task.graphs), SeedNodeItems)
    return (_train_on_full_graph if uses_full_graph else train_on_batches)(
        model.to(device), task, dataset, scored_items, device
    )


def _compute_contrastive_loss(model, data, rows, candidates, device) -> torch.Tensor:
    """Sample the views on the CPU, as a loader would: per-graph GPU kernels would slow the baseline."""
    repeats = (
        (1, model.params.views - 1)
        if isinstance(model, contrastive.DEER) and model.is_warmup_complete
        else (1,)
    )
    views = iter([contrastive.Contrastive.augment_batch(model, data, times).to(device) for times in repeats])
    model.augment_batch = lambda *_: next(views)
    with torch.device(device):
        return model.loss(data.to(device), rows.to(device), candidates)


def train_on_batches(model, task, dataset, scored_items, device) -> Iterator[None]:
    params, training = model.params, to_data_list(dataset, task.train.cpu())
    loader, optimizer = (
        DataLoader(list(enumerate(training)), params.batch_size, shuffle=True),
        create_adam(model, params),
    )
    scoring_loader = (
        DataLoader(to_data_list(dataset, scored_items), params.batch_size) if len(scored_items) else []
    )
    if isinstance(model, prompts.AllInOne):
        model.learned.requires_grad_(False)  # Only the head is trained at first, as in weakgraph.
    while True:
        model.train()
        for rows, data in loader:
            candidates = task.candidates[rows]
            if device != "cpu" and isinstance(model, contrastive.DEER | contrastive.PiCO):
                take_step(optimizer, _compute_contrastive_loss(model, data, rows, candidates, device))
                continue
            data = data.to(device)
            if isinstance(model, partial.CC):
                take_step(optimizer, model.loss(data, rows, candidates))
                model.after_step(data, rows, candidates)
            elif isinstance(model, prompts.Reference):
                take_step(optimizer, model.loss(data, candidates))
            else:
                take_step(optimizer, candidate_loss(model(data), candidates))
        model.eval()
        with torch.no_grad():
            if isinstance(model, prompts.GraphPrompt):
                model.fit(Batch.from_data_list(training).to(device), task.candidates)
            for data in scoring_loader:
                model(data.to(device))
        yield


def _train_on_full_graph(model, task, dataset, scored_items, device) -> Iterator[None]:
    data, optimizer = to_data(dataset).to(device), create_adam(model, model.params)
    while True:
        model.train()
        for rows in torch.randperm(len(task.train)).split(model.params.batch_size):
            take_step(
                optimizer, model.loss(data.update({"seed_index": task.train[rows]}), task.candidates[rows])
            )
        with torch.no_grad():
            model.eval()(data.update({"seed_index": scored_items}))
        yield


def train_smoothed_features(method, task, dataset, scored_items, device) -> Iterator[None]:
    x = prompts.compute_smoothed_features(
        to_data(dataset).to(device), method.params, dataset.level == "graph"
    )
    optimizer = create_adam(method.head, method.params)
    while True:
        for rows in torch.randperm(len(task.train)).split(method.params.batch_size):
            loss = candidate_loss(method.head(x[task.train[rows]]), task.candidates[rows])
            take_step(
                optimizer,
                loss + method.params.penalty * method.head.weight.square().sum() / (2 * len(task.train)),
            )
        with torch.no_grad():
            method.head(x[scored_items])
        yield
