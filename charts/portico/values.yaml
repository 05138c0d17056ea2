image:
  # Build it from the Dockerfile and push it where your nodes can pull it.
  repository: portico
  # Default: the chart's appVersion.
  tag: ""
  # sha256:…; wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One leads; the others keep warm caches.
replicas: 2

# Each controller brings only its own RBAC rules, from rules/<name>.yaml.
controllers: [exposure, serving-cert, ca-bundle, cert-source, label, placement]

# member or host. Only a host runs the label and placement controllers.
clusterRole: member

# Serve only these namespaces, with Roles instead of a ClusterRole. Empty: the whole cluster.
namespaces: []

# NAMESPACE/NAME of a CA of your own. Empty: Portico makes and rotates one.
caSecret: ""

# text or json.
logFormat: json

# More arguments for `portico run`, such as --concurrency=32.
extraArgs: []
extraEnv: []

# It asks auth services for a Gateway, as ingress-nginx did. An uninstall leaves it running, since routes need it.
gate:
  # Without it, a host with a login is held.
  enabled: true
  replicas: 2
  # The cluster's DNS suffix, as in cluster.local. With it, a Gateway finds the gate in fewer look-ups.
  clusterDomain: ""
  # A ConfigMap in the release's namespace whose ca.crt has further roots for auth services.
  caConfigMap: ""
  # More arguments for `portico gate`.
  extraArgs: []
  networkPolicy:
    enabled: true
    # Who may connect, beside the operator. Narrow this to your Gateway's and Prometheus's namespaces, and add an
    # ipBlock for a Gateway on the host's network.
    from:
      - namespaceSelector: {}
        podSelector:
          matchExpressions:
            - {key: app.kubernetes.io/name, operator: In, values: [traefik, rke2-traefik, envoy, prometheus]}
  resources:
    requests: {cpu: 50m, memory: 32Mi}
    limits: {memory: 512Mi}

crds:
  # They are upgraded with the chart, and stay after an uninstall.
  install: true

rbac:
  # Lets the built-in view, edit and admin roles use Exposures and read what they yield, and everyone read classes.
  aggregate: true

# Both need the Prometheus Operator's CRDs.
monitoring:
  serviceMonitor: false
  prometheusRule: false
  # Put on both, for your Prometheus to select them by.
  labels: {}

resources:
  requests: {cpu: 10m, memory: 32Mi}
  limits: {memory: 256Mi}

podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
