{{- if .Values.rbac.aggregate }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "portico.name" . }}-view
  labels:
    {{- include "portico.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [portico.dev]
    resources: [exposures, exposures/status, exposureclasses, moves]
    verbs: [get, list, watch]
  # What Exposures yield, for diff and status. These projects do not all add their kinds to view themselves.
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gateways, httproutes, grpcroutes, tlsroutes, listenersets, backendtlspolicies]
    verbs: [get, list, watch]
  - apiGroups: [traefik.io]
    resources: [middlewares, traefikservices, serverstransports]
    verbs: [get, list, watch]
  - apiGroups: [gateway.envoyproxy.io]
    resources: [securitypolicies, backendtrafficpolicies, httproutefilters, backends]
    verbs: [get, list, watch]
  - apiGroups: [networking.istio.io]
    resources: [virtualservices, destinationrules]
    verbs: [get, list, watch]
---
# Classes are cluster-scoped, so a namespace's RoleBinding cannot grant them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "portico.name" . }}-read-classes
  labels: {{- include "portico.labels" . | nindent 4 }}
rules:
  - apiGroups: [portico.dev]
    resources: [exposureclasses]
    verbs: [get, list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [ingressclasses]
    verbs: [get, list, watch]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gatewayclasses]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "portico.name" . }}-read-classes
  labels: {{- include "portico.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "portico.name" . }}-read-classes
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: system:authenticated
---
# edit includes view, and admin includes edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "portico.name" . }}-edit
  labels:
    {{- include "portico.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [portico.dev]
    resources: [exposures]
    verbs: [create, update, patch, delete, deletecollection]
{{- end }}
