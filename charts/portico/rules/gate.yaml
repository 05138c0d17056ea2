# What the operator needs beside a gate. The gate's own rule is in templates/rbac.yaml.
system:
  # The gate's keys. RBAC cannot limit a creation by name.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [portico-gate-keys]
    verbs: [list, watch]
  # Envoy Gateway's policies name the gate's Service from other namespaces.
  - apiGroups: [gateway.networking.k8s.io]
    resources: [referencegrants]
    verbs: [get, list, watch, create, patch, delete]
