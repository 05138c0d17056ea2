- name: cors-by-default
  upstream: annotations/cors.go
  ingresses: [{prefix: {/: app}, with: {enable-cors: 'true'}}]
  checks:
  - {ask: /, answer: &anyone {access-control-allow-origin: '*'}}

- name: cors-star-and-more
  upstream: annotations/cors.go
  ingresses: [{prefix: {/: app}, with: {enable-cors: 'true', cors-allow-origin: '*, ui.test'}}]
  checks:
  - {ask: /, answer: *anyone}

- name: cors-blank-list
  upstream: annotations/cors.go
  ingresses: [{prefix: {/: app}, with: {enable-cors: 'true', cors-allow-origin: '  '}}]
  checks:
  - {ask: /, headers: {origin: 'http://ui.test'}, answer: *anyone}

- name: cors-list
  upstream: annotations/cors.go
  ingresses: [{prefix: {/: app}, with: {enable-cors: 'true', cors-allow-origin: 'https://a.ui.test:8443, http://ui.test'}}]
  checks:
  - {ask: /, headers: {origin: 'https://a.ui.test:8443'}, answer: {access-control-allow-origin: 'https://a.ui.test:8443'}}
  - {ask: /, headers: {origin: 'http://other.test'}, answer: &nobody {access-control-allow-origin: null}}
  - {ask: /, headers: {origin: 'https://axui.test:8443'}, answer: *nobody}
  - {ask: /, headers: {origin: 'https://a.ui.test'}, answer: *nobody}
  - {ask: /, headers: {origin: 'http://ui.test:8443'}, answer: *nobody}

- name: cors-item-without-scheme
  upstream: annotations/cors.go
  ingresses: [{prefix: {/: app}, with: {enable-cors: 'true', cors-allow-origin: 'bare.test:8443, https://ui.test'}}]
  checks:
  - {ask: /, headers: {origin: 'bare.test:8443'}, answer: *nobody}
  - {ask: /, headers: {origin: 'https://ui.test'}, answer: {access-control-allow-origin: 'https://ui.test'}}

- name: cors-empty-items
  upstream: annotations/cors.go
  ingresses: [{prefix: {/: app}, with: {enable-cors: 'true', cors-allow-origin: 'https://a.test, ,https://b.test,'}}]
  checks:
  - {ask: /, headers: {origin: 'https://b.test'}, answer: {access-control-allow-origin: 'https://b.test'}}
  - {ask: /, headers: {origin: 'https://c.test'}, answer: *nobody}

- name: cors-wildcard
  upstream: annotations/cors.go
  ingresses: [{prefix: {/: app}, with: {enable-cors: 'true', cors-allow-origin: 'http://*.ui.test, http://*.dev.test:3000'}}]
  checks:
  - {ask: /, headers: {origin: 'http://my-app.ui.test'}, answer: {access-control-allow-origin: 'http://my-app.ui.test'}}
  - {ask: /, headers: {origin: 'http://a.dev.test:3000'}, answer: {access-control-allow-origin: 'http://a.dev.test:3000'}}
  - {ask: /, headers: {origin: 'http://a.b.ui.test'}, answer: *nobody}
  - {ask: /, headers: {origin: 'http://a.dev.test'}, answer: *nobody}
  - {ask: /, headers: {origin: 'http://dev.test:3000'}, answer: *nobody}

- name: cors-other-scheme
  upstream: annotations/cors.go
  ingresses: [{prefix: {/: app}, with: {enable-cors: 'true', cors-allow-origin: 'desktop://ui.test:3000'}}]
  checks:
  - {ask: /, headers: {origin: 'desktop://ui.test:3000'}, answer: {access-control-allow-origin: 'desktop://ui.test:3000'}}
