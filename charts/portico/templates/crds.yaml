{{- /* Templates rather than a crds/ folder, which Helm never upgrades. files/crds.yaml is the output of `portico crds`. */ -}}
{{- if .Values.crds.install }}
{{- range regexSplit "(?m)^---$" (.Files.Get "files/crds.yaml") -1 }}
{{- with fromYaml . }}
{{- /* Deleting a CRD deletes every Exposure, and with them their Services and routes. */}}
{{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Delete=false,Prune=false" }}
---
{{ merge . (dict "metadata" (dict "annotations" $keep)) | toYaml }}
{{- end }}
{{- end }}
{{- end }}
