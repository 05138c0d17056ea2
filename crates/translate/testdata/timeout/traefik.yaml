apiVersion: traefik.io/v1alpha1
kind: ServersTransport
metadata:
  annotations:
    portico.dev/route: shop
  name: shop-transport-9c4f3f93-742365fd
spec:
  forwardingTimeouts:
    responseHeaderTimeout: 0h1s500ms
---
apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata:
  annotations:
    portico.dev/route: shop
    portico.dev/upstream: shop:80 60d83261
    portico.dev/upstream-timeout: 0h1s500ms
  name: shop-backend-9c4f3f93-7c72f35d
spec:
  weighted:
    services:
    - name: shop
      nativeLB: true
      port: 80
      scheme: http
      serversTransport: shop-transport-9c4f3f93-742365fd
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  annotations:
    portico.dev/implementation: Traefik
  name: shop
spec:
  hostnames:
  - shop.test
  parentRefs:
  - group: gateway.networking.k8s.io
    kind: Gateway
    name: edge
    namespace: infra
    sectionName: web
  rules:
  - backendRefs:
    - group: traefik.io
      kind: TraefikService
      name: shop-backend-9c4f3f93-7c72f35d
      weight: 1
    matches:
    - path:
        type: PathPrefix
        value: /
  - matches:
    - path:
        type: PathPrefix
        value: /
