"""Cython bindings of the C kernels in ../c, with the signatures of ../reference."""
