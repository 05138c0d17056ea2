# Unsupported: spec.routes[0].access.allowFrom: Portico does not write this into a VirtualService; drop it, or use Gateway API or the Nginx dialect
