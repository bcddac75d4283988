# For kernels that call those of the CRF from C. Fills a Shape, a LabelParts and a Lattice of
# interface.h, and returns its Kernels.
cdef const void *view(weights, lattice, void *shape, void *parts, void *chain) except NULL
