# Unsupported: spec.routes[0].access.allowFrom: standard Gateway API has no address lists; use Traefik or Envoy Gateway, or your Gateway's own object in filters
