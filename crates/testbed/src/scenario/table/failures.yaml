# What is missing, refused or broken. The Service `faulty` answers with the status that the path ends in.

- name: nothing-routed
  upstream: defaultbackend/default_backend.go
  ingresses: []
  checks:
  - {ask: /, status: 404}
  - {ask: /page, method: POST, status: 404}
  - {ask: /page, https: true, status: 404}

- name: missing-service
  upstream: servicebackend/service_backend.go
  ingresses: [{prefix: {/: missing}}]
  checks:
  - {ask: /, status: 503}

- name: fallback-service
  upstream: annotations/default_backend.go
  services: [sorry]
  ingresses: [{prefix: {/: missing}, with: {default-backend: sorry}}]
  checks:
  - ask: /any/page
    headers: {x-request-id: r7}
    backend: sorry
    sees: {x-code: '503', x-ingress-name: web-0, x-service-name: missing, x-request-id: r7}

- name: error-pages
  upstream: annotations/disableproxyintercepterrors.go
  services: [sorry]
  ingresses:
  - {prefix: {/kept: faulty}, with: {custom-http-errors: '404', default-backend: sorry, disable-proxy-intercept-errors: 'true'}}
  - {prefix: {/caught: faulty}, with: {custom-http-errors: '404', default-backend: sorry}}
  checks:
  - {ask: /kept/404, status: 404}
  - ask: /caught/404
    headers: {x-request-id: r7}
    backend: sorry
    sees: {x-code: '404', x-ingress-name: web-0, x-service-name: faulty, x-request-id: r7}

- name: missing-headers
  upstream: annotations/customheaders.go
  ingresses: [{prefix: {/: app}, with: {custom-headers: NS/absent}}]
  checks:
  - {ask: /, status: 503}

- name: blocked-word
  upstream: settings/badannotationvalues.go
  settings: {allow-snippet-annotations: 'true', annotations-risk-level: Critical, annotation-value-word-blocklist: 'taboo,{'}
  ingresses:
  - {prefix: {/: app}, with: {configuration-snippet: '# a taboo'}}
  - {host: brace-HOST, prefix: {/: app}, with: {configuration-snippet: '# {}'}}
  - {host: fine-HOST, prefix: {/: app}, with: {configuration-snippet: '# a remark'}}
  checks:
  - {ask: /, status: 404}
  - {ask: /, host: brace-HOST, status: 404}
  - {ask: /, host: fine-HOST, backend: app}
