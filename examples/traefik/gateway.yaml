apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge, namespace: infra}
spec:
  gatewayClassName: traefik
  # Lets a route bring its own certificate.
  allowedListeners: {namespaces: {from: All}}
  # The ports are those of Traefik's container, not of its Service.
  listeners:
  - name: web
    protocol: HTTP
    port: 8000
    allowedRoutes: {namespaces: {from: All}}
  - name: websecure
    protocol: HTTPS
    port: 8443
    allowedRoutes: {namespaces: {from: All}}
    # It must cover the hosts that have no certificate of their own.
    tls: {certificateRefs: [{name: default-certificate}]}
