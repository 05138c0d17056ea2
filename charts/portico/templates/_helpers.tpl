{{/* Short enough to leave room for a suffix. */}}
{{- define "portico.name" -}}
{{- ternary .Release.Name (printf "%s-portico" .Release.Name) (contains "portico" .Release.Name) | trunc 53 | trimSuffix "-" -}}
{{- end -}}

{{- define "portico.selector" -}}
app.kubernetes.io/name: portico
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "portico.labels" -}}
{{ include "portico.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* The controllers that will run, joined by commas. */}}
{{- define "portico.controllers" -}}
{{- $controllers := .Values.controllers -}}
{{- if ne .Values.clusterRole "host" -}}
  {{- $controllers = without $controllers "label" "placement" -}}
{{- else if .Values.namespaces -}}
  {{- fail "clusterRole: host needs the whole cluster: leave namespaces empty" -}}
{{- end -}}
{{- join "," $controllers | required "controllers: label and placement run only with clusterRole: host" -}}
{{- end -}}

{{/* The rules under the given keys of rules/*.yaml, for those controllers. Takes (list $ keys...). */}}
{{- define "portico.rules" -}}
{{- $root := first . -}}
{{- $keys := rest . -}}
{{- $rules := list -}}
{{- $files := prepend (include "portico.controllers" $root | splitList ",") "common" -}}
{{- if include "portico.hasGate" $root }}{{ $files = append $files "gate" }}{{ end -}}
{{- range $files -}}
  {{- $file := $root.Files.Get (printf "rules/%s.yaml" .) | fromYaml -}}
  {{- with $file.Error }}{{ fail . }}{{ end -}}
  {{- range $keys }}{{ $rules = concat $rules (get $file . | default list) }}{{ end -}}
{{- end -}}
{{- $rules | uniq | toYaml -}}
{{- end -}}

{{/* A role and its binding to the operator. Takes (dict "root" "name" "rules" "namespace"); without a namespace they are cluster-wide. */}}
{{- define "portico.grant" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ .name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "portico.labels" .root | nindent 4 }}
rules: {{- .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ .name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "portico.labels" .root | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ .name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "portico.name" .root }}
    namespace: {{ quote .root.Release.Namespace }}
{{- end -}}

{{/* The metadata of an object that is named after the release. */}}
{{- define "portico.metadata" -}}
name: {{ include "portico.name" . }}
namespace: {{ quote .Release.Namespace }}
labels: {{- include "portico.labels" . | nindent 2 }}
{{- end -}}

{{/* Not empty if the gate is installed. Only the exposure controller uses it. */}}
{{- define "portico.hasGate" -}}
{{- if and .Values.gate.enabled (has "exposure" .Values.controllers) }}true{{ end -}}
{{- end -}}

{{- define "portico.gateSelector" -}}
app.kubernetes.io/name: portico-gate
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "portico.gateLabels" -}}
{{- merge (include "portico.gateSelector" . | fromYaml) (include "portico.labels" . | fromYaml) | toYaml -}}
{{- end -}}

{{/* Routes outlive an uninstall, and their logins need the gate. */}}
{{- define "portico.gateMetadata" -}}
name: {{ include "portico.name" . }}-gate
namespace: {{ quote .Release.Namespace }}
labels: {{- include "portico.gateLabels" . | nindent 2 }}
annotations:
  helm.sh/resource-policy: keep
  argocd.argoproj.io/sync-options: Delete=false,Prune=false
{{- end -}}
