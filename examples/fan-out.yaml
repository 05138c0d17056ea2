# One host, from the class's template, in front of two Services.
apiVersion: portico.dev/v1alpha1
kind: ExposureClass
metadata: {name: public}
spec:
  hostTemplate: "{name}.{namespace}.apps.example.com"
  ingress: {className: nginx, dialect: Nginx}
  allow: {domains: [example.com], serviceTypes: [ClusterIP]}
---
apiVersion: portico.dev/v1alpha1
kind: Exposure
metadata: {name: images}
spec:
  service: {selector: {app: images}, ports: [{port: 80, targetPort: http}]}
---
apiVersion: portico.dev/v1alpha1
kind: Exposure
metadata: {name: gallery}
spec:
  className: public
  service: {selector: {app: gallery}, ports: [{name: web, port: 80, targetPort: http}]}
  routes:
  - tls: {secretName: gallery-edge, http: Redirect}
    timeout: 60s
    paths:
    - {path: /}
    - {path: /img, service: images, rewrite: /}
