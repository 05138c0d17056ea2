# No route: only a Service, whose allocated ports survive every edit.
apiVersion: portico.dev/v1alpha1
kind: Exposure
metadata: {name: dns}
spec:
  service:
    type: LoadBalancer
    externalTrafficPolicy: Local
    selector: {app: dns}
    ports:
    - {port: 53, protocol: TCP}
    - {port: 53, protocol: UDP}
