# Exposures are copied to member clusters.
namespaced:
  # patch is for the finalizer.
  - apiGroups: [portico.dev]
    resources: [exposures]
    verbs: [get, list, watch, patch]
cluster:
  - apiGroups: [cluster.kubesphere.io]
    resources: [labels, clusters]
    verbs: [list, watch]
system:
  # The members' kubeconfigs.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list, watch]
