"""The kernels in NumPy and SciPy. Their docstrings specify the C kernels too."""
