# For Traefik's Helm chart, 40.2.0 or later.
providers:
  kubernetesGateway:
    enabled: true
  # Portico's guards are Middlewares.
  kubernetesCRD:
    enabled: true
  # This would serve each Ingress that has no class, without ingress-nginx's guards.
  kubernetesIngress:
    enabled: false

# The chart's class would become the default, and take new Ingresses from ingress-nginx.
ingressClass:
  enabled: false

# The chart's Gateway admits no other namespace. gateway.yaml takes its place.
gateway:
  enabled: false

ports:
  web:
    # By default a whole request must arrive within 60 s, which cuts slow uploads and gRPC streams.
    # With 0s there is no limit, but a silent client can then hold a connection for ever.
    transport: {respondingTimeouts: {readTimeout: 1h}}
    # If a load balancer ends TLS, list its addresses:
    # forwardedHeaders: {trustedIPs: [10.0.0.0/24]}
  websecure:
    transport: {respondingTimeouts: {readTimeout: 1h}}

service:
  spec:
    # Otherwise address lists and rate limits see a node's address.
    externalTrafficPolicy: Local
