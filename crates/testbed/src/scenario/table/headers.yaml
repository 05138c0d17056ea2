# What a backend is told, and what is added to its answer.

- name: forwarded-prefix
  upstream: annotations/xforwardedprefix.go
  ingresses: [{prefix: {/: app}, with: {rewrite-target: /index, x-forwarded-prefix: /outer/path}}]
  checks:
  - {ask: /, sees: {x-forwarded-prefix: /outer/path}}

- name: forwarded-prefix-empty
  upstream: annotations/xforwardedprefix.go
  ingresses: [{prefix: {/: app}, with: {rewrite-target: /index, x-forwarded-prefix: ''}}]
  checks:
  - {ask: /, sees: {x-forwarded-prefix: null}}

- name: connection-header
  upstream: annotations/connection.go
  ingresses: [{prefix: {/: app}, with: {connection-proxy-header: keep-alive}}]
  checks:
  - {ask: /, sees: {connection: keep-alive}}

- name: proxy-not-believed
  upstream: settings/forwarded_headers.go
  ingresses: [{prefix: {/: app}}]
  checks:
  - ask: /
    headers: &claims
      {x-forwarded-for: 192.0.2.7, x-forwarded-host: front.test, x-forwarded-port: '8443', x-forwarded-proto: odd}
    sees:
      host: HOST
      x-forwarded-for: 127.0.0.1
      x-forwarded-host: HOST
      x-forwarded-port: '80'
      x-forwarded-proto: http
      x-forwarded-scheme: http
      x-original-forwarded-for: 192.0.2.7
      x-original-forwarded-host: front.test

- name: proxy-believed
  upstream: settings/forwarded_headers.go
  settings: {use-forwarded-headers: 'true'}
  ingresses: [{prefix: {/: app}}]
  checks:
  - ask: /
    headers: *claims
    sees:
      host: front.test
      x-forwarded-for: 192.0.2.7
      x-forwarded-host: front.test
      x-forwarded-port: '8443'
      x-forwarded-proto: odd
      x-forwarded-scheme: odd
  - ask: /
    headers: {x-forwarded-host: 'first.test, second.test,third.test'}
    sees: {host: first.test, x-forwarded-host: first.test}

- name: only-address-believed
  upstream: settings/enable_real_ip.go
  settings: {enable-real-ip: 'true'}
  ingresses: [{prefix: {/: app}}]
  checks:
  - ask: /
    headers: *claims
    sees: {host: HOST, x-forwarded-for: 192.0.2.7, x-forwarded-host: HOST, x-forwarded-port: '80', x-forwarded-proto: http}

- name: hsts-age
  upstream: settings/tls.go
  settings: {hsts-max-age: '600'}
  ingresses: [{prefix: {/: app}, tls: tls}]
  checks:
  - {ask: /, https: true, answer: {strict-transport-security: max-age=600; includeSubDomains}}

- name: hsts-preload
  upstream: settings/tls.go
  settings: {hsts-max-age: '600', hsts-include-subdomains: 'false', hsts-preload: 'true'}
  ingresses: [{prefix: {/: app, /own: faulty}, tls: tls}]
  checks:
  - {ask: /, https: true, answer: &preload {strict-transport-security: max-age=600; preload}}
  - {ask: /own/200, https: true, answer: *preload}

- name: headers-for-all
  upstream: settings/custom_header.go
  settings: {add-headers: NS/added}
  configMaps: {added: {X-Site: North, X-Motto: 'Mind the gap!'}}
  ingresses: [{prefix: {/: app}}]
  checks:
  - {ask: /, answer: {x-site: North, x-motto: 'Mind the gap!'}}

- name: headers-from-a-config-map
  upstream: annotations/customheaders.go
  settings: {global-allowed-response-headers: 'X-Site,X-Price'}
  configMaps: {added: {X-Site: North, X-Price: $host}}
  ingresses: [{prefix: {/: app}, with: {custom-headers: NS/added}}]
  checks:
  - {ask: /, answer: {x-site: North, x-price: $host}}

- name: location-snippet
  upstream: annotations/snippet.go
  settings: &snippets {allow-snippet-annotations: 'true', annotations-risk-level: Critical}
  ingresses: [{prefix: {/: app}, with: {configuration-snippet: &site 'more_set_headers "X-Site: North";'}}]
  checks:
  - {ask: /, answer: {x-site: North}}

- name: location-snippet-removed
  upstream: annotations/snippet.go
  settings: {annotations-risk-level: Critical}
  ingresses: [{prefix: {/: app}, with: {configuration-snippet: *site}}]
  checks:
  - {ask: /, backend: app, answer: {x-site: null}}

- name: host-snippet
  upstream: annotations/serversnippet.go
  settings: *snippets
  ingresses: [{prefix: {/: app}, with: {server-snippet: *site}}]
  checks:
  - {ask: /, answer: {x-site: North}}

- name: host-snippet-removed
  upstream: annotations/serversnippet.go
  settings: {annotations-risk-level: Critical}
  ingresses: [{prefix: {/: app}, with: {server-snippet: *site}}]
  checks:
  - {ask: /, backend: app, answer: {x-site: null}}

- name: snippet-for-all-hosts
  upstream: settings/server_snippet.go
  settings:
    allow-snippet-annotations: 'true'
    annotations-risk-level: Critical
    server-snippet: 'more_set_headers "X-Fleet: Blue";'
  ingresses: [{prefix: {/: app}, with: {server-snippet: *site}}, {host: plain-HOST, prefix: {/: app}}]
  checks:
  - {ask: /, answer: {x-fleet: Blue, x-site: North}}
  - {ask: /, host: plain-HOST, answer: {x-fleet: Blue, x-site: null}}

- name: service-variable
  upstream: ingress/multiple_rules.go
  settings: *snippets
  ingresses: [{prefix: {/: app, /blog: blog}, with: {configuration-snippet: 'more_set_input_headers "X-For: $service_name";'}}]
  checks:
  - {ask: /, sees: {x-for: app}}
  - {ask: /blog, sees: {x-for: blog}}

- name: upstream-variable
  upstream: settings/proxy_host.go
  settings: *snippets
  ingresses:
  - {prefix: {/: app}, with: {upstream-vhost: inner.test, configuration-snippet: 'more_set_headers "X-Via: $proxy_host";'}}
  checks:
  - {ask: /, answer: {x-via: NS-app-8080}}
