"""The graph network in torch-geometric: products send messages to the customers who took them.

A product's vector is its own learned one plus those of its traits. A customer has no learned
vector at all, only attention over their sampled edges and their own traits, so anyone can be
embedded at once. `embeddings.py` holds the same forward pass for one customer, without torch.
"""

from __future__ import annotations

import warnings

import torch
from torch import Tensor

with warnings.catch_warnings(action="ignore"):  # about its own use of torch.jit
    from torch_geometric.nn import MessagePassing


class EdgeAttention(MessagePassing):
    """Each head averages a customer's products, weighted by the features of the edges.

    Sampling gives every customer the same number of edges, so one batched product aggregates all
    heads, several times faster than scattering each message.
    """

    def __init__(self) -> None:
        super().__init__(aggr=None, node_dim=0)

    def _set_jittable_templates(self, raise_on_error: bool = False) -> None:
        """They serve only TorchScript, and would leave a temporary file for each process."""

    def forward(self, products: Tensor, edge_index: Tensor, attention: Tensor) -> Tensor:
        size = len(products), len(attention)
        return self.propagate(edge_index, products=products, attention=attention, size=size)

    def message(self, products: Tensor, edge_index_j: Tensor) -> Tensor:
        return _rows(products, edge_index_j)

    def aggregate(self, inputs: Tensor, attention: Tensor) -> Tensor:
        return torch.bmm(attention, inputs.unflatten(0, (len(attention), -1))).flatten(1)


def embed_customers(
    attend: EdgeAttention,
    weights: dict[str, Tensor],
    products: Tensor,
    customers: Tensor,
    edge_index: Tensor,
    edge_features: Tensor,
    is_edge: Tensor,
) -> Tensor:
    logits = (edge_features @ weights["attention"]).unflatten(0, is_edge.shape).transpose(1, 2)
    is_edge = is_edge[:, None]  # the others are padding
    attention = torch.softmax(logits.masked_fill(~is_edge, -30), 2) * is_edge
    gathered = torch.cat([attend(products, edge_index, attention), customers], 1)
    hidden = torch.relu(gathered @ weights["hidden"])
    return gathered @ weights["direct"] + hidden @ weights["output"]


def link_loss(tastes: Tensor, products: Tensor, target_index: Tensor, rivals: Tensor) -> Tensor:
    """Sampled softmax: each next link against rival products, drawn by their popularity.

    Drawing that way leaves popularity out of the scores, which then say only how much more
    than others this customer likes a product.
    """
    target, customer = target_index
    wanted, rivals = _rows(products, torch.cat([target, rivals])).split([len(target), len(rivals)])
    scores = (_rows(tastes, customer) * wanted).sum(1)
    against = torch.logsumexp(tastes @ rivals.T, 1)
    # A large basket counts for more than a small one, but not in proportion.
    share = torch.bincount(customer, minlength=len(tastes)).float().rsqrt()[customer]
    return (torch.nn.functional.softplus(against[customer] - scores) * share).sum() / len(tastes)


def _rows(table: Tensor, index: Tensor) -> Tensor:
    """`index_select`, with a backward pass that is twice as fast on a CPU."""
    return table.gather(0, index[:, None].expand(-1, table.shape[1]))
