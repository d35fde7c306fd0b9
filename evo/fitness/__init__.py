"""Objectives and the compiled kernels that evaluate them."""
