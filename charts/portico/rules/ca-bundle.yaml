# Annotated objects get the CA bundle.
namespaced:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, patch]
cluster:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [get, list, watch, patch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch, patch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [get, list, watch, patch]
  # To confirm that OpenShift's service CA operator has gone.
  - apiGroups: [operator.openshift.io]
    resources: [servicecas]
    verbs: [list]
system:
  # The CA.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, patch]
