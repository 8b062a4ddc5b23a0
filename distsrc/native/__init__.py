"""What compiled kernels are built from: the cache, vectors, hashing and arrays."""
