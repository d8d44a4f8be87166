"""Compiles CUDA kernels at run time, and keeps them on disk."""
