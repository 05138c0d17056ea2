# The shortest Exposure: a Service, and a route in whichever API the cluster has.
apiVersion: portico.dev/v1alpha1
kind: Exposure
metadata: {name: shop}
spec:
  service: {selector: {app: shop}, ports: [{port: 8080}]}
  routes: [{hosts: [shop.example.com]}]
