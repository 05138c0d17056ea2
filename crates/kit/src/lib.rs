//! Caches, a work queue, convergence, API discovery and leader election for Kubernetes operators.
