# Labels are put on the Clusters that they list.
cluster:
  - apiGroups: [cluster.kubesphere.io]
    resources: [labels, clusters]
    verbs: [get, list, watch, patch]
