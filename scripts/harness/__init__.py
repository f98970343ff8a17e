"""Builds offloading programs and links them, for the benchmark and the end-to-end tests."""
