# Annotated Services get a certificate.
namespaced:
  - apiGroups: [""]
    resources: [services]
    verbs: [get, list, watch, patch]
  # Changing an object's owner references needs delete.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, patch, delete]
cluster:
  # To confirm that OpenShift's service CA operator has gone.
  - apiGroups: [operator.openshift.io]
    resources: [servicecas]
    verbs: [list]
system:
  # The CA.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, patch]
