planned:
  skipDefaults: it needs a class, so has a test of its own
  className: the choice of class
  via: the choice of API
  waive: the holds
  httpOnly: the host's verdict, and the HTTPS that a twin inherits
  retire: the review
  tls.issuer: the request for a certificate, which is the same in every API
  tls.options: likewise
  alignOnly: it has no objects of its own
  annotations.ingress: &one-api it is one API's, and holds the route out of the others; testdata/annotations has them
  annotations.gateway: *one-api
  annotations.istio: *one-api
  annotations.openshift: *one-api

fields:
  annotations.all: {with: {annotations: {all: {a.test/b: c}}}}
  name: {with: {name: other}}
  hosts: {with: {hosts: [b.test]}}
  port:
    without: {port: 80}
    with: {port: web}
    sameIn: {standard: &looked-up the name is looked up, istio: *looked-up, openshift: *looked-up, traefik: *looked-up, envoy: *looked-up}
  protocol=HTTP: {without: {protocol: HTTPS, tls: {}}, with: {protocol: HTTP}}
  protocol=HTTPS: {without: {tls: {}}, with: {protocol: HTTPS}}
  protocol=GRPC: {without: {tls: {}}, with: {protocol: GRPC}}
  timeout: {with: {timeout: 5s}}
  paths.path: {with: {paths: [{path: /a}]}}
  paths.type=Prefix: {without: {paths: [{path: /a, type: Exact}]}, with: {paths: [{path: /a, type: Prefix}]}}
  paths.type=Exact: {without: &a {paths: [{path: /a}]}, with: {paths: [{path: /a, type: Exact}]}}
  paths.type=ImplementationSpecific: {without: *a, with: {paths: [{path: /a, type: ImplementationSpecific}]}}
  paths.rewrite: {without: *a, with: {paths: [{path: /a, rewrite: /b}]}}
  paths.service: {without: {paths: [{path: /, port: 80}]}, with: &other {paths: [{path: /, service: other, port: 80}]}}
  paths.port: {without: *other, with: {paths: [{path: /, service: other, port: 9000}]}}
  defaultBackend.service: {without: {defaultBackend: {port: 80}}, with: {defaultBackend: {service: other}}}
  defaultBackend.port: {without: {defaultBackend: {service: other, port: 80}}, with: {defaultBackend: {port: 9000}}}
  tls.secretName: {without: {tls: {}}, with: {tls: {secretName: edge}}}
  tls.issue: {without: {tls: {}}, with: {tls: {issue: true}}}
  tls.http=Allow: {without: {tls: {}}, with: {tls: {http: Allow}}}
  tls.http=Redirect: {without: {tls: {http: Allow}}, with: {tls: {http: Redirect}}}
  tls.passthrough: {without: {tls: {}}, with: {tls: {passthrough: true}}}
  redirectFrom: {with: {redirectFrom: [www.a.test]}}
  backendTLS.verify: {with: {backendTLS: {verify: false}}}
  backendTLS.caConfigMap: {without: &verified {backendTLS: {caConfigMap: a, hostname: a.test}}, with: {backendTLS: {caConfigMap: b}}}
  backendTLS.hostname: {without: *verified, with: {backendTLS: {hostname: b.test}}}

  paths.type=Regex: {without: *a, with: {paths: [{path: /a, type: Regex}]}}
  paths.when.headers.name:
    without: &header {paths: [{path: /}, {path: /, service: next, port: 80, when: {headers: [{name: A, value: a}]}}]}
    with: {paths: [{path: /}, {path: /, service: next, port: 80, when: {headers: [{name: B, value: a}]}}]}
  paths.when.headers.value:
    without: *header
    with: {paths: [{path: /}, {path: /, service: next, port: 80, when: {headers: [{name: A, value: b}]}}]}
  paths.when.headers.type=Regex:
    without: *header
    with: &pattern {paths: [{path: /}, {path: /, service: next, port: 80, when: {headers: [{name: A, value: a, type: Regex}]}}]}
  paths.when.headers.type=Exact: {without: *pattern, with: *header}
  paths.when.cookie.name:
    without: &cookie {paths: [{path: /}, {path: /, service: next, port: 80, when: {cookie: {name: a, value: always}}}]}
    with: {paths: [{path: /}, {path: /, service: next, port: 80, when: {cookie: {name: b, value: always}}}]}
  paths.when.cookie.value:
    without: *cookie
    with: {paths: [{path: /}, {path: /, service: next, port: 80, when: {cookie: {name: a, value: b}}}]}
  paths.backends.service:
    without: &split {paths: [{path: /, backends: [{service: shop}, {service: next, port: 80}]}]}
    with: {paths: [{path: /, backends: [{service: shop}, {service: other, port: 80}]}]}
  paths.backends.port: {without: *split, with: {paths: [{path: /, backends: [{service: shop}, {service: next, port: 9000}]}]}}
  paths.backends.weight: {without: *split, with: {paths: [{path: /, backends: [{service: shop, weight: 3}, {service: next, port: 80}]}]}}
  paths.redirect.url: {without: &found {paths: [{path: /, redirect: {url: "https://b.test"}}]}, with: {paths: [{path: /, redirect: {url: "https://c.test"}}]}}
  paths.redirect.keepPath: {without: *found, with: {paths: [{path: /, redirect: {url: "https://b.test", keepPath: true}}]}}
  paths.redirect.code=301: {without: *found, with: &moved {paths: [{path: /, redirect: {url: "https://b.test", code: 301}}]}}
  paths.redirect.code=302: {without: *moved, with: *found}
  paths.redirect.code=303: {without: *found, with: {paths: [{path: /, redirect: {url: "https://b.test", code: 303}}]}}
  paths.redirect.code=307: {without: *found, with: {paths: [{path: /, redirect: {url: "https://b.test", code: 307}}]}, sameIn: {traefik: &by-method it keeps the method of all but a GET under either code}}
  paths.redirect.code=308: {without: *moved, with: {paths: [{path: /, redirect: {url: "https://b.test", code: 308}}]}, sameIn: {traefik: *by-method}}
  paths.respond.code: {without: {paths: [{path: /, respond: {code: 403}}]}, with: {paths: [{path: /, respond: {code: 410}}]}}

  headers.request.set: {with: {headers: {request: {set: {A: b}}}}}
  headers.request.add: {with: {headers: {request: {add: {A: b}}}}}
  headers.request.remove: {with: {headers: {request: {remove: [A]}}}}
  headers.response.set: {with: {headers: {response: {set: {A: b}}}}}
  headers.response.add: {with: {headers: {response: {add: {A: b}}}}}
  headers.response.remove: {with: {headers: {response: {remove: [A]}}}}
  cors.origins: {without: &cors {cors: {origins: ["https://b.test"], methods: [GET], headers: [A]}}, with: {cors: {origins: ["https://c.test"]}}}
  cors.methods: {without: *cors, with: {cors: {methods: [PUT]}}}
  cors.headers: {without: *cors, with: {cors: {headers: [B]}}}
  cors.exposeHeaders: {without: *cors, with: {cors: {exposeHeaders: [B]}}}
  cors.credentials: {without: *cors, with: {cors: {credentials: true}}}
  cors.maxAge: {without: *cors, with: {cors: {maxAge: 1h}}}
  access.allowFrom: {with: {access: {allowFrom: [192.0.2.0/24]}}}
  access.denyFrom: {with: {access: {denyFrom: [192.0.2.0/24]}}}
  access.basic.secretName: {without: &basic {access: {basic: {secretName: a}}}, with: {access: {basic: {secretName: b}}}}
  access.basic.realm: {without: *basic, with: {access: {basic: {realm: Staff}}}, sameIn: {envoy: a realm only labels the prompt and Envoy has its own}}
  access.external.url: {without: &sso {access: {external: {url: "http://sso.auth.svc/a"}}}, with: {access: {external: {url: "http://sso.auth.svc/b"}}}}
  access.external.signInURL: {without: *sso, with: {access: {external: {signInURL: "https://b.test/"}}}}
  access.external.copyHeaders: {without: *sso, with: {access: {external: {copyHeaders: [A]}}}}
  access.external.protocol=Nginx: {without: *sso, with: {access: {external: {protocol: Nginx}}}, sameIn: {nginx: it asks in no other way}}
  access.external.protocol=Gateway:
    without: {access: {external: {url: "http://sso.auth.svc/a", protocol: Nginx}}}
    with: {access: {external: {protocol: Gateway}}}
    sameIn: {nginx: it asks in no other way}
  rateLimit.requests: {without: &rate {rateLimit: {requests: 10}}, with: {rateLimit: {requests: 20}}}
  rateLimit.per: {without: *rate, with: {rateLimit: {per: 1m}}}
  rateLimit.burst: {without: *rate, with: {rateLimit: {burst: 30}}}
  rateLimit.connections: {without: *rate, with: {rateLimit: {connections: 5}}}
  maxBodySize: {with: {maxBodySize: 512Ki}}
  sticky.cookie: {without: {sticky: {cookie: route}}, with: {sticky: {cookie: a}}}
  sticky.maxAge: {without: {sticky: {cookie: route}}, with: {sticky: {maxAge: 1h}}}
  filters.group: {without: &filter {filters: [{group: a.test, kind: A, name: a}]}, with: {filters: [{group: b.test, kind: A, name: a}]}}
  filters.kind: {without: *filter, with: {filters: [{group: a.test, kind: B, name: a}]}}
  filters.name: {without: *filter, with: {filters: [{group: a.test, kind: A, name: b}]}}
