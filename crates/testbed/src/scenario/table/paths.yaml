# Which Service gets a request, and with what path.

- name: whole-segments
  upstream: ingress/pathtype_prefix.go
  ingresses: [{prefix: {/cart: app}}]
  checks:
  - {ask: /cart, backend: app}
  - {ask: /cart/, backend: app}
  - {ask: /cart/items, backend: app}
  - {ask: /cartoon, status: 404}

- name: pattern-without-end
  upstream: ingress/pathtype_prefix.go
  ingresses: [{pattern: {'/order/[0-9]+': app}, with: {use-regex: 'true'}}]
  checks:
  - {ask: /order/7, backend: app}
  - {ask: /order/742, backend: app}
  - {ask: /order/742b, backend: app}
  - {ask: /order/new, status: 404}

- name: pattern-with-end
  upstream: ingress/pathtype_prefix.go
  ingresses: [{pattern: {'/order/[0-9]+$': app}, with: {use-regex: 'true'}}]
  checks:
  - {ask: /order/7, backend: app}
  - {ask: /order/742b, status: 404}

- name: pattern-with-count
  upstream: ingress/pathtype_prefix.go
  ingresses: [{pattern: {'/year/[0-9]{4}$': app}, with: {use-regex: 'true'}}]
  checks:
  - {ask: /year/1984, backend: app}
  - {ask: /year/198, status: 404}
  - {ask: /year/19840, status: 404}

- name: pattern-of-segments
  upstream: ingress/pathtype_prefix.go
  ingresses: [{pattern: {'/user/[0-9]+/tag/[a-z]+$': app}, with: {use-regex: 'true'}}]
  checks:
  - {ask: /user/5/tag/red, backend: app}
  - {ask: /user/5/tag/red2, status: 404}
  - {ask: /user/me/tag/red, status: 404}

- name: exact-beside-prefix
  upstream: ingress/pathtype_exact.go
  ingresses: [{exact: {/help: page}}, {prefix: {/help: app}}]
  checks:
  - {ask: /help, backend: page}
  - {ask: /help/faq, backend: app}

- name: mixed-types
  upstream: ingress/pathtype_mixed.go
  ingresses: [{exact: {/: home}}, {prefix: {/: app}}, {exact: {/news: page}}, {prefix: {/news: news}}]
  checks:
  - {ask: /, backend: home}
  - {ask: /about, backend: app}
  - {ask: /news, backend: page}
  - {ask: /news/today, backend: news}
  - {ask: /newsletter, backend: app}

- name: suspect-path
  upstream: ingress/deep_inspection.go
  ingresses: [{prefix: {/files: app}, pattern: {/var/run/secrets: app}}, {prefix: {/open: app}}]
  checks:
  - {ask: /open, backend: app}
  - {ask: /files, status: 404}

- name: no-host
  upstream: ingress/without_host.go
  ingresses: [{host: '', prefix: {/: app}}]
  checks:
  - {ask: /, backend: app}

- name: host-without-paths
  upstream: ingress/without_host.go
  ingresses: [{defaultBackend: app}]
  checks:
  - {ask: /, backend: app}
  - {ask: /, host: not-HOST, status: 404}

- name: alias
  upstream: annotations/alias.go
  ingresses: [{prefix: {/: app}, with: {server-alias: also-HOST}}]
  checks:
  - {ask: /, sees: {host: HOST}}
  - {ask: /, host: also-HOST, sees: {host: also-HOST}}
  - {ask: /, host: not-HOST, status: 404}

- name: alias-of-a-neighbour
  upstream: annotations/alias.go
  ingresses: [{prefix: {/blog: blog}}, {prefix: {/shop: app}, with: {server-alias: also-HOST}}]
  checks:
  - {ask: /blog, backend: blog}
  - {ask: /blog, host: also-HOST, backend: blog}

- name: rewrite-to-root
  upstream: annotations/rewrite.go
  ingresses: [{prefix: {/legacy: app}, with: {rewrite-target: /}}]
  checks:
  - {ask: /legacy, path: /}

- name: longer-path-escapes-rewrite
  upstream: annotations/rewrite.go
  ingresses: [{prefix: {/static/img: files}}, {prefix: {/: app}, with: {rewrite-target: /index}}]
  checks:
  - {ask: /static/img, backend: files, path: /static/img}

- name: pattern-beside-prefix
  upstream: annotations/rewrite.go
  ingresses:
  - {prefix: {/api: app}}
  - {pattern: {/api.+: next}, with: {use-regex: 'true', rewrite-target: /v2}}
  checks:
  - {ask: /api, backend: app, path: /api}
  - {ask: /api/users, backend: next, path: /v2}

- name: longer-text-wins
  upstream: annotations/rewrite.go
  ingresses:
  - {prefix: {/api/list: app}}
  - {pattern: {'/api/[a-z]{4}': next}, with: {use-regex: 'true', rewrite-target: /v2}}
  checks:
  - {ask: /api/list, backend: next, path: /v2}

- name: captures
  upstream: annotations/rewrite.go
  ingresses: [{pattern: {/media/(.+): app}, with: {use-regex: 'true', rewrite-target: /store/$1}}]
  checks:
  - {ask: /media/cat, path: /store/cat}
