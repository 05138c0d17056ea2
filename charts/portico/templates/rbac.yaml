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
