apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: wiki-admin
  annotations:
    nginx.ingress.kubernetes.io/auth-url: http://sso.default.svc.cluster.local:8080/check
    nginx.ingress.kubernetes.io/auth-signin: https://sso.example.com/start
    nginx.ingress.kubernetes.io/auth-response-headers: X-User
spec:
  ingressClassName: nginx
  rules:
  - host: wiki.example.com
    http:
      paths: [{path: /admin, pathType: Prefix, backend: {service: {name: wiki, port: {number: 8080}}}}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: wiki
  annotations:
    nginx.ingress.kubernetes.io/whitelist-source-range: 127.0.0.0/8
spec:
  ingressClassName: nginx
  rules:
  - host: wiki.example.com
    http:
      paths: [{path: /, pathType: Prefix, backend: {service: {name: wiki, port: {number: 8080}}}}]
