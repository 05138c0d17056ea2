apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata:
  annotations:
    portico.dev/route: shop
  name: shop-auth-c5a3d20c-b0a8e7de
spec:
  forwardAuth:
    addAuthCookiesToResponse:
    - _oauth2_proxy
    - _oauth2_proxy_0
    - _oauth2_proxy_1
    - _oauth2_proxy_2
    - _oauth2_proxy_3
    - _oauth2_proxy_4
    - _oauth2_proxy_5
    - _oauth2_proxy_6
    - _oauth2_proxy_7
    - authelia_session
    - VouchCookie
    - _forward_auth
    - sid
    address: >-
      http://portico-gate.portico-system.svc:8080/forward-auth/683c405052c20df650b77c617575cc75~18187f374fb963f6c7f7c86f21a3ebcb~192.0.2.0/24~~sealed-by-the-operator
    authResponseHeaders:
    - X-User
    authResponseHeadersRegex: (?i)^(X[^a-z0-9]User)$
    trustForwardHeader: false
---
apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata:
  annotations:
    portico.dev/route: shop
  name: shop-forged-c5a3d20c-9d127e46
spec:
  headers:
    customRequestHeaders:
      proxy: ""
      x-auth-request-redirect: ""
      x-auth-request.redirect: ""
      x-auth-request_redirect: ""
      x-auth.request-redirect: ""
      x-auth.request.redirect: ""
      x-auth.request_redirect: ""
      x-auth_request-redirect: ""
      x-auth_request.redirect: ""
      x-auth_request_redirect: ""
      x-original-method: ""
      x-original-uri: ""
      x-original-url: ""
      x-original.method: ""
      x-original.uri: ""
      x-original.url: ""
      x-original_method: ""
      x-original_uri: ""
      x-original_url: ""
      x-scheme: ""
      x.auth-request-redirect: ""
      x.auth-request.redirect: ""
      x.auth-request_redirect: ""
      x.auth.request-redirect: ""
      x.auth.request.redirect: ""
      x.auth.request_redirect: ""
      x.auth_request-redirect: ""
      x.auth_request.redirect: ""
      x.auth_request_redirect: ""
      x.original-method: ""
      x.original-uri: ""
      x.original-url: ""
      x.original.method: ""
      x.original.uri: ""
      x.original.url: ""
      x.original_method: ""
      x.original_uri: ""
      x.original_url: ""
      x.scheme: ""
      x_auth-request-redirect: ""
      x_auth-request.redirect: ""
      x_auth-request_redirect: ""
      x_auth.request-redirect: ""
      x_auth.request.redirect: ""
      x_auth.request_redirect: ""
      x_auth_request-redirect: ""
      x_auth_request.redirect: ""
      x_auth_request_redirect: ""
      x_original-method: ""
      x_original-uri: ""
      x_original-url: ""
      x_original.method: ""
      x_original.uri: ""
      x_original.url: ""
      x_original_method: ""
      x_original_uri: ""
      x_original_url: ""
      x_scheme: ""
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  annotations:
    portico.dev/auth-cookies: sid
    portico.dev/implementation: Traefik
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
    - extensionRef:
        group: traefik.io
        kind: Middleware
        name: shop-forged-c5a3d20c-9d127e46
      type: ExtensionRef
    - extensionRef:
        group: traefik.io
        kind: Middleware
        name: shop-auth-c5a3d20c-b0a8e7de
      type: ExtensionRef
    matches:
    - path:
        type: PathPrefix
        value: /
  - matches:
    - path:
        type: PathPrefix
        value: /
