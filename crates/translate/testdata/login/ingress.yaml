# Unsupported: spec.routes[0].access.allowFrom: a plain Ingress cannot say this; set the class's ingress.dialect to Nginx, or use another API
