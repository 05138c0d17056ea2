{{- $name := include "portico.name" . -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "portico.metadata" . | nindent 2 }}
---
{{- $clusterWide := ternary (list . "always" "cluster" "namespaced") (list . "always") (empty .Values.namespaces) }}
{{ include "portico.grant" (dict "root" . "name" $name "rules" (include "portico.rules" $clusterWide)) }}
---
{{ include "portico.grant" (dict "root" . "name" (printf "%s-system" $name) "namespace" .Release.Namespace "rules" (include "portico.rules" (list . "system"))) }}
{{- range .Values.namespaces }}
---
{{ include "portico.grant" (dict "root" $ "name" $name "namespace" . "rules" (include "portico.rules" (list $ "namespaced"))) }}
{{- end }}
{{- with .Values.caSecret }}
{{- $rule := dict "apiGroups" (list "") "resources" (list "secrets") "resourceNames" (list (base .)) "verbs" (list "get" "list" "watch") }}
---
{{ include "portico.grant" (dict "root" $ "name" (printf "%s-ca" $name) "namespace" (dir .) "rules" (toYaml (list $rule))) }}
{{- end }}
{{- if include "portico.hasGate" . }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "portico.gateMetadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "portico.gateMetadata" . | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [portico-gate-keys]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "portico.gateMetadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}-gate
subjects:
  - kind: ServiceAccount
    name: {{ $name }}-gate
    namespace: {{ quote .Release.Namespace }}
{{- end }}
