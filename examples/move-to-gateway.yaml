# Adding `gateway` to a class moves its routes. Each Ingress goes a day after its HTTPRoute is accepted.
apiVersion: portico.dev/v1alpha1
kind: ExposureClass
metadata: {name: edge}
spec:
  ingress: {className: nginx, dialect: Nginx}
  gateway: {name: edge, namespace: infra, httpListener: web, httpsListener: websecure}
  retire: {from: [Ingress], after: 24h}
---
apiVersion: portico.dev/v1alpha1
kind: Exposure
metadata: {name: api}
spec:
  className: edge
  service: {selector: {app: api}, ports: [{port: 8080}]}
  routes:
  - hosts: [api.example.com]
    tls: {}
    paths: [{path: /v1, rewrite: /}]
