# What every controller needs. Each other file here holds the rules of one controller, under the same keys:
#   namespaced  in every served namespace: a ClusterRole, or with `namespaces` a Role in each
#   cluster     cluster-scoped kinds; left out with `namespaces`
#   system      in the release's namespace
#   always      cluster-scoped kinds that are needed even with `namespaces`
# A server-side apply needs both create and patch.
namespaced:
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [get, create]
cluster:
  # For the selectors in a class's `allow`.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
  # To notice optional APIs as they come and go.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [list, watch]
system:
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [get, create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [portico]
    verbs: [get, update]
always:
  - apiGroups: [portico.dev]
    resources: [exposureclasses]
    verbs: [get, list, watch]
