apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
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
    filters:
    - responseHeaderModifier:
        remove:
        - Server
        set:
        - name: X-Frame-Options
          value: DENY
      type: ResponseHeaderModifier
    - requestHeaderModifier:
        remove:
        - X-Debug
        - proxy
        - x-scheme
        - x.debug
        - x.scheme
        - x.team
        - x_debug
        - x_scheme
        - x_team
        set:
        - name: X-Team
          value: shop
      type: RequestHeaderModifier
    matches:
    - path:
        type: PathPrefix
        value: /
