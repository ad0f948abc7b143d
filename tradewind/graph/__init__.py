"""The live bipartite graph: histories, decayed counts and co-engagement."""
