//! A real Kubernetes control plane on loopback, for tests, demos and benchmarks.
