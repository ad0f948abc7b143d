"""What is learned: the graph network, the ranker, brand codes and clusters."""
