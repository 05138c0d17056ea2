# Annotated Services get a certificate.
namespaced:
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list, watch, patch]
  # Changing an object's owner references needs delete.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, patch, delete]
system:
  # The CA.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, update, patch]
