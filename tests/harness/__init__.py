"""Starts the servers and clients that the whole-product tests and the benchmark use."""
