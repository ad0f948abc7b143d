"""Nearest-vector search with FAISS."""
