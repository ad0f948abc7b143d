"""The graph network in torch-geometric: products send messages to the customers who took them.

A product's vector is its own learned one plus those of its traits. A customer has no learned
vector at all, only attention over their sampled edges and their own traits, so anyone can be
embedded at once. `embeddings.py` holds the same forward pass for one customer, without torch.
"""

from __future__ import annotations

import torch
from torch import Tensor
from torch_geometric.nn import MessagePassing
from torch_geometric.utils import softmax


class EdgeAttention(MessagePassing):
    """Each head averages a customer's products, weighted by the features of the edges."""

    def __init__(self) -> None:
        super().__init__(aggr="sum", node_dim=0)

    def forward(
        self, products: Tensor, edge_index: Tensor, logits: Tensor, customers: int
    ) -> Tensor:
        attention = softmax(logits, edge_index[1], num_nodes=customers)
        size = (len(products), customers)
        heads = [
            self.propagate(edge_index, x=(products, None), attention=head[:, None], size=size)
            for head in attention.unbind(1)
        ]
        return torch.cat(heads, 1)

    def message(self, x_j: Tensor, attention: Tensor) -> Tensor:
        return attention * x_j


def link_loss(
    attend: EdgeAttention,
    weights: dict[str, Tensor],
    products: Tensor,
    customers: Tensor,
    edge_index: Tensor,
    edge_features: Tensor,
    target_index: Tensor,
    rivals: Tensor,
) -> Tensor:
    """Sampled softmax: each next link against rival products, drawn by their popularity.

    Drawing that way leaves popularity out of the scores, which then say only how much more
    than others this customer likes a product.
    """
    products = products * torch.rsqrt(1 + products.square().sum(1, keepdim=True))
    heads = attend(products, edge_index, edge_features @ weights["attention"], len(customers))
    gathered = torch.cat([heads, customers], 1)
    hidden = torch.relu(gathered @ weights["hidden"])
    tastes = gathered @ weights["direct"] + hidden @ weights["output"]

    target, customer = target_index
    scores = (tastes.index_select(0, customer) * products.index_select(0, target)).sum(1)
    against = torch.logsumexp(tastes @ products.index_select(0, rivals).T, 1)
    # A large basket counts for more than a small one, but not in proportion.
    share = torch.bincount(customer, minlength=len(customers)).float().rsqrt()[customer]
    return (torch.nn.functional.softplus(against[customer] - scores) * share).sum() / len(customers)
