- name: moved
  upstream: annotations/redirect.go
  ingresses: [{prefix: {/old: app}, with: {permanent-redirect: 'http://elsewhere.test'}}]
  checks:
  - {ask: /old, status: 301, answer: {location: 'http://elsewhere.test'}}

- name: moved-with-code
  upstream: annotations/redirect.go
  ingresses: [{prefix: {/old: app}, with: {permanent-redirect: 'http://elsewhere.test', permanent-redirect-code: '302'}}]
  checks:
  - {ask: /old, status: 302, answer: {location: 'http://elsewhere.test'}}

- name: moved-on-the-host
  upstream: annotations/relativeredirects.go
  ingresses:
  - {prefix: {/full: app}, with: {permanent-redirect: /fresh, relative-redirects: 'false'}}
  - {prefix: {/short: app}, with: {permanent-redirect: /fresh, relative-redirects: 'true'}}
  checks:
  - {ask: /full, status: 301, answer: {location: 'http://HOST/fresh'}}
  - {ask: /short, status: 301, answer: {location: /fresh}}

- name: app-root
  upstream: annotations/approot.go
  ingresses: [{prefix: {/: app}, with: {app-root: /start}}]
  checks:
  - {ask: /, status: 302, answer: {location: 'http://HOST/start'}}

- name: from-www
  upstream: annotations/fromtowwwredirect.go
  ingresses: [{prefix: {/: app}, with: {from-to-www-redirect: 'true'}}]
  checks:
  - {ask: /page, host: www.HOST, status: 308, answer: {location: 'http://HOST:80/page'}}

- name: from-www-over-tls
  upstream: annotations/fromtowwwredirect.go
  ingresses: [{prefix: {/: app}, tls: tls, with: {from-to-www-redirect: 'true'}}]
  checks:
  - {ask: /, https: true, host: www.HOST, status: 308, answer: {location: 'https://HOST:443'}}
  - {ask: /, https: true, sees: {host: HOST}}

- name: forced-https
  upstream: annotations/forcesslredirect.go
  ingresses: [{prefix: {/: app}, with: {force-ssl-redirect: 'true'}}]
  checks:
  - {ask: /, status: 308, answer: {location: 'https://HOST'}}

- name: https-keeps-slash
  upstream: annotations/preservetrailingslash.go
  ingresses: [{prefix: {/: app}, tls: absent, with: {ssl-redirect: 'true', preserve-trailing-slash: 'true'}}]
  checks:
  - {ask: /, status: 308, answer: {location: 'https://HOST/'}}

- name: https-without-secret
  upstream: ssl/http_redirect.go
  ingresses: [{prefix: {/: app}, tls: absent}]
  checks:
  - {ask: /, status: 308, answer: {location: 'https://HOST'}}

- name: https-by-certificate
  upstream: settings/tls.go
  ingresses: [{prefix: {/: app}, tls: tls}]
  checks:
  - {ask: /, status: 308, answer: {location: 'https://HOST'}}

- name: https-behind-a-proxy
  upstream: settings/tls.go
  settings: {use-forwarded-headers: 'true'}
  ingresses: [{prefix: {/: app}, tls: tls}]
  checks:
  - {ask: /, headers: {x-forwarded-host: 'front.test:80'}, status: 308, answer: {location: 'https://front.test'}}
