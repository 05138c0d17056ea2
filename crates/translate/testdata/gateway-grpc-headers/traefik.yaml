apiVersion: traefik.io/v1alpha1
kind: TraefikService
metadata:
  annotations:
    portico.dev/route: shop
    portico.dev/upstream: shop:80 8ded200d
  name: shop-backend-9c4f3f93-7c72f35d
spec:
  weighted:
    services:
    - name: shop
      nativeLB: false
      port: 80
      scheme: h2c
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
    filters:
    - requestHeaderModifier:
        remove:
        - proxy
        - x-scheme
        - x.scheme
        - x.tier
        - x_scheme
        - x_tier
        set:
        - name: X-Tier
          value: edge
      type: RequestHeaderModifier
    matches:
    - headers:
      - name: X-Canary
        type: Exact
        value: always
      path:
        type: PathPrefix
        value: /shop.Cart
  - matches:
    - headers:
      - name: X-Canary
        type: Exact
        value: always
      path:
        type: PathPrefix
        value: /shop.Cart
