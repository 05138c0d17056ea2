# Canaries and sticky cookies.

- name: canary-by-header
  upstream: annotations/canary.go
  ingresses:
  - &stable {prefix: {/api: stable}}
  - &trial {prefix: {/api: trial}, with: {canary: 'true', canary-by-header: X-Trial}}
  checks:
  - {ask: /api, backend: stable}
  - {ask: /api, headers: {x-trial: always}, backend: trial}
  - {ask: /api, headers: {x-trial: never}, backend: stable}
  - {ask: /api, headers: {x-trial: perhaps}, backend: stable}

- name: canary-comes-first
  upstream: annotations/canary.go
  ingresses: [*trial, *stable]
  checks:
  - {ask: /api, headers: {x-trial: always}, backend: trial}
  - {ask: /api, headers: {x-trial: never}, backend: stable}

- name: canary-alone
  upstream: annotations/canary.go
  ingresses: [*trial]
  checks:
  - {ask: /api, headers: {x-trial: always}, status: 404}

- name: canary-by-value
  upstream: annotations/canary.go
  ingresses:
  - *stable
  - prefix: {/api: trial}
    with: {canary: 'true', canary-by-header: X-Trial, canary-by-header-value: Beta, canary-by-cookie: trial}
  checks:
  - {ask: /api, headers: {x-trial: Beta}, backend: trial}
  - {ask: /api, headers: {x-trial: always}, backend: stable}
  - {ask: /api, headers: {x-trial: Gamma}, backend: stable}
  - {ask: /api, headers: {x-trial: Gamma, cookie: trial=always}, backend: trial}

- name: canary-by-pattern
  upstream: annotations/canary.go
  ingresses:
  - *stable
  - {prefix: {/api: trial}, with: {canary: 'true', canary-by-header: X-Trial, canary-by-header-pattern: '^Team[A-Z]$'}}
  checks:
  - {ask: /api, headers: {x-trial: TeamB}, backend: trial}
  - {ask: /api, headers: {x-trial: Teamb}, backend: stable}

- name: canary-value-over-pattern
  upstream: annotations/canary.go
  ingresses:
  - *stable
  - prefix: {/api: trial}
    with: {canary: 'true', canary-by-header: X-Trial, canary-by-header-value: TeamA, canary-by-header-pattern: '^Team[A-Z]$'}
  checks:
  - {ask: /api, headers: {x-trial: TeamB}, backend: stable}

- name: canary-by-cookie
  upstream: annotations/canary.go
  ingresses: [*stable, {prefix: {/api: trial}, with: {canary: 'true', canary-by-cookie: In-Trial}}]
  checks:
  - {ask: /api, headers: {cookie: In-Trial=always}, backend: trial}
  - {ask: /api, headers: {cookie: In-Trial=never}, backend: stable}
  - {ask: /api, headers: {cookie: In-Trial=perhaps}, backend: stable}

- name: canary-without-weight
  upstream: annotations/canary.go
  ingresses: [*stable, {prefix: {/api: trial}, with: {canary: 'true', canary-weight: '0'}}]
  checks:
  - {ask: /api, backend: stable}

- name: canary-with-all-weight
  upstream: annotations/canary.go
  ingresses: [*stable, {prefix: {/api: trial}, with: {canary: 'true', canary-weight: '500', canary-weight-total: '500'}}]
  checks:
  - {ask: /api, backend: trial}

- name: canary-and-sticky
  upstream: annotations/canary.go
  ingresses: [{prefix: {/api: stable}, with: &sticky {affinity: cookie, session-cookie-name: seat}}, *trial]
  checks:
  - {ask: /api, headers: {x-trial: always}, backend: trial, cookie: [seat=]}

- name: canary-not-sticky
  upstream: annotations/canary.go
  ingresses:
  - {prefix: {/api: stable}, with: *sticky}
  - {prefix: {/api: trial}, with: {canary: 'true', canary-by-header: X-Trial, affinity-canary-behavior: legacy}}
  checks:
  - {ask: /api, headers: {x-trial: always}, backend: trial, answer: {set-cookie: null}}

- name: sticky-for-each-path
  upstream: annotations/affinity.go
  ingresses: [{prefix: {/chat: app, /game: app}, with: *sticky}]
  checks:
  - {ask: /chat, cookie: [seat=, Path=/chat], cookieLacks: [Domain]}
  - {ask: /game, cookie: [seat=, Path=/game]}

- name: sticky-attributes
  upstream: annotations/affinity.go
  ingresses:
  - prefix: {/: app}
    with: {affinity: cookie, session-cookie-expires: '3600', session-cookie-max-age: '7200', session-cookie-domain: HOST}
  checks:
  - {ask: /, cookie: [Expires=, Max-Age=7200, Domain=HOST]}

- name: sticky-on-a-pattern
  upstream: annotations/affinity.go
  ingresses:
  - {pattern: {/room/.*: app}, with: {affinity: cookie, use-regex: 'true', session-cookie-path: /room/one}}
  checks:
  - {ask: /room/one, cookie: [Path=/room/one]}

- name: sticky-only-where-asked
  upstream: annotations/affinity.go
  ingresses: [{prefix: {/chat/live: app}, with: {affinity: cookie}}, {prefix: {/chat: app}}]
  checks:
  - {ask: /chat, answer: {set-cookie: null}}
  - {ask: /chat/live, cookie: [Path=/chat/live]}

- name: sticky-without-host
  upstream: annotations/affinity.go
  ingresses: [{host: '', prefix: {/: app}, with: *sticky}]
  checks:
  - {ask: /, cookie: [seat=]}

- name: sticky-on-aliases
  upstream: annotations/affinity.go
  ingresses: [{prefix: {/chat: app}, with: {affinity: cookie, session-cookie-name: seat, server-alias: 'a.HOST,b.HOST'}}]
  checks:
  - {ask: /chat, host: b.HOST, cookie: [seat=]}

- name: sticky-always-secure
  upstream: annotations/affinity.go
  ingresses: [{prefix: {/: app}, with: {affinity: cookie, session-cookie-secure: 'true'}}]
  checks:
  - {ask: /, cookie: ['; Secure']}

- name: sticky-secure-over-tls
  upstream: annotations/affinity.go
  ingresses: [{prefix: {/: app}, with: {affinity: cookie, session-cookie-secure: 'false'}}]
  checks:
  - {ask: /, cookie: [Path=/], cookieLacks: ['; Secure']}
  - {ask: /, https: true, cookie: ['; Secure']}
