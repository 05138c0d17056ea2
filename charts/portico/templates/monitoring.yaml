apiVersion: v1
kind: Service
metadata: {{- include "portico.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  # A replica that is not ready has the metrics that say why.
  publishNotReadyAddresses: true
  selector: {{- include "portico.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: http}
{{- $metadata := merge (include "portico.metadata" . | fromYaml) (dict "labels" .Values.monitoring.labels) }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/instance: {{ .Release.Name | quote }}
    matchExpressions:
      - {key: app.kubernetes.io/name, operator: In, values: [portico, portico-gate]}
  endpoints:
    - port: metrics
    - port: gate
{{- end }}
{{- if .Values.monitoring.prometheusRule }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- toYaml $metadata | nindent 2 }}
{{- $groups := (.Files.Get "files/alerts.yaml" | fromYaml).groups }}
spec:
  groups:
    {{- range $groups }}
    {{- if or (ne .name "portico-gate") (include "portico.hasGate" $) }}
    {{- list . | toYaml | nindent 4 }}
    {{- end }}
    {{- end }}
{{- end }}
