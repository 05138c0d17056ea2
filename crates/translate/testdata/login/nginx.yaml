apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  annotations:
    nginx.ingress.kubernetes.io/auth-method: GET
    nginx.ingress.kubernetes.io/auth-response-headers: X-User
    nginx.ingress.kubernetes.io/auth-signin: https://sso.test/start
    nginx.ingress.kubernetes.io/auth-url: https://$host/oauth2/auth
    nginx.ingress.kubernetes.io/satisfy: any
    nginx.ingress.kubernetes.io/whitelist-source-range: 192.0.2.0/24
    portico.dev/auth-cookies: sid
  name: shop
spec:
  ingressClassName: nginx
  rules:
  - host: a.test
    http:
      paths:
      - backend:
          service:
            name: shop
            port:
              number: 80
        path: /
        pathType: Prefix
