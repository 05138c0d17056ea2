routes:
- hosts: [a.test]
  access:
    allowFrom: [192.0.2.0/24]
    external: {url: "https://$host/oauth2/auth", signInURL: "https://sso.test/start", copyHeaders: [X-User], protocol: Nginx}
  annotations:
    all: {portico.dev/auth-cookies: sid}
    ingress: {nginx.ingress.kubernetes.io/satisfy: any, nginx.ingress.kubernetes.io/auth-method: GET}
