"""Downloads from buckets and registries. It runs in the operator's image, since an engine's may lack the clients."""
