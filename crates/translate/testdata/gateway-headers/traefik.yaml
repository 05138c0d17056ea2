apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata:
  annotations:
    portico.dev/route: shop
  name: shop-cors-00889141-cc7a975b
spec:
  headers:
    accessControlAllowCredentials: true
    accessControlAllowMethods:
    - GET
    - PUT
    accessControlAllowOriginList:
    - https://app.test
    accessControlAllowOriginListRegex:
    - ^https://[A-Za-z0-9-]+\.app\.test$
    accessControlMaxAge: 3600
    addVaryHeader: true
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
    - group: ""
      kind: Service
      name: shop
      port: 80
      weight: 1
    filters:
    - responseHeaderModifier:
        add:
        - name: X-Frame-Options
          value: DENY
      type: ResponseHeaderModifier
    - extensionRef:
        group: traefik.io
        kind: Middleware
        name: shop-cors-00889141-cc7a975b
      type: ExtensionRef
    - type: URLRewrite
      urlRewrite:
        hostname: shop.internal
        path:
          replacePrefixMatch: /
          type: ReplacePrefixMatch
    - requestHeaderModifier:
        remove:
        - X-Debug
        - proxy
        - x-scheme
        - x.debug
        - x.scheme
        - x.tier
        - x_debug
        - x_scheme
        - x_tier
        set:
        - name: X-Tier
          value: edge
      type: RequestHeaderModifier
    matches:
    - path:
        type: PathPrefix
        value: /api
  - matches:
    - path:
        type: PathPrefix
        value: /api
