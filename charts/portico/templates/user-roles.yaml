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
    resources: [exposures, exposures/status, exposureclasses]
    verbs: [get, list, watch]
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
