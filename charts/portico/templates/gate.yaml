{{- if include "portico.hasGate" . }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "portico.gateMetadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.gate.replicas }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {{- include "portico.gateSelector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "portico.gateLabels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "portico.name" . }}-gate
      enableServiceLinks: false
      # The stop delay, and then the longest that an auth service may take.
      terminationGracePeriodSeconds: 40
      # ingress-nginx looks a name up as it is written, so no Service may answer for a public one.
      dnsConfig:
        options: [{name: ndots, value: "1"}]
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: gate
          {{- with .Values.image }}
          image: {{ ternary (printf "%s:%s" .repository (.tag | default $.Chart.AppVersion)) (printf "%s@%s" .repository .digest) (empty .digest) | quote }}
          imagePullPolicy: {{ .pullPolicy }}
          {{- end }}
          args:
            - gate
            - --listen=0.0.0.0:8080
            - --system-namespace={{ .Release.Namespace }}
            - --stop-delay=10s
            - --log-format={{ .Values.logFormat }}
            {{- if .Values.gate.caConfigMap }}
            - --ca-file=/etc/portico/ca/ca.crt
            {{- end }}
            {{- range .Values.gate.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{- toYaml .Values.gate.resources | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      {{- with .Values.gate.caConfigMap }}
          volumeMounts:
            - {name: ca, mountPath: /etc/portico/ca, readOnly: true}
      volumes:
        - {name: ca, configMap: {name: {{ quote . }}}}
      {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "portico.gateSelector" . | nindent 14 }}
      {{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
---
apiVersion: v1
kind: Service
metadata: {{- include "portico.gateMetadata" . | nindent 2 }}
spec:
  selector: {{- include "portico.gateSelector" . | nindent 4 }}
  ports:
    - {name: gate, port: 8080, targetPort: http}
{{- if gt (int .Values.gate.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "portico.gateMetadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "portico.gateSelector" . | nindent 6 }}
{{- end }}
{{- if .Values.gate.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "portico.gateMetadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "portico.gateSelector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8080, protocol: TCP}]
      from:
        - podSelector:
            matchLabels: {{- include "portico.selector" . | nindent 14 }}
        {{- with .Values.gate.networkPolicy.from }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
{{- end }}
