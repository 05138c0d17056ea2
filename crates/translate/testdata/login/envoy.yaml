apiVersion: gateway.envoyproxy.io/v1alpha1
kind: SecurityPolicy
metadata:
  name: shop
spec:
  extAuth:
    contextExtensions:
    - name: portico.dev/ticket
      type: Value
      value: >-
        683c405052c20df650b77c617575cc75~18187f374fb963f6c7f7c86f21a3ebcb~192.0.2.0/24~~sealed-by-the-operator
    failOpen: false
    grpc:
      backendRefs:
      - group: ""
        kind: Service
        name: portico-gate
        namespace: portico-system
        port: 8080
    statusOnError: 500
    timeout: 30s
  mergeType: StrategicMerge
  targetRefs:
  - group: gateway.networking.k8s.io
    kind: HTTPRoute
    name: shop
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  annotations:
    portico.dev/auth-cookies: sid
    portico.dev/implementation: EnvoyGateway
  name: shop
spec:
  hostnames:
  - a.test
  parentRefs:
  - group: gateway.networking.k8s.io
    kind: Gateway
    name: edge
    namespace: infra
    sectionName: web
  rules:
  - backendRefs:
    - group: ""
      kind: Service
      name: shop
      port: 80
      weight: 1
    matches:
    - path:
        type: PathPrefix
        value: /
