# For Envoy Gateway's Helm chart, gateway-helm, 1.9.0 or later. Earlier ones skip the guards of a route that has its
# own certificate.
config:
  envoyGateway:
    # For a backend whose certificate is not verified, which is ingress-nginx's default.
    extensionApis: {enableBackend: true}
