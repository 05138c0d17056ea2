apiVersion: portico.dev/v1alpha1
kind: ExposureClass
metadata: {name: default}
spec:
  via: Ingress
  hostTemplate: "{name}.example.com"
  ingress: {className: traefik}
  gateway: {name: edge, namespace: default, httpListener: web}
