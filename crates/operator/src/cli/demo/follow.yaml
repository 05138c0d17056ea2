apiVersion: portico.dev/v1alpha1
kind: ExposureClass
metadata: {name: nginx}
spec:
  follow: {ingressClassNames: [nginx], configMap: default/ingress-nginx-controller}
  gateway: {name: edge, namespace: default, httpListener: web, httpsListener: websecure, clientAddress: Preserved}
