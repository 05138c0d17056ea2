# The Service `sso` lets the cookie `session=good` in.

- name: password
  upstream: annotations/auth.go
  secrets: &staff {staff: {auth: 'staff:{SHA}W6ph5Mm5Pz8GgiULbPgzG37mj9g='}}
  ingresses: [{prefix: {/: app}, with: &basic {auth-type: basic, auth-secret: staff, auth-realm: Staff only}}]
  checks:
  - {ask: /, status: 401}
  - {ask: /, headers: {authorization: Basic Z3Vlc3Q6Z3Vlc3M=}, status: 401}
  - {ask: /, headers: &password {authorization: Basic c3RhZmY6cGFzc3dvcmQ=}, backend: app}

- name: password-without-secret
  upstream: annotations/auth.go
  ingresses: [{prefix: {/: app}, with: *basic}]
  checks:
  - {ask: /, status: 503}

- name: password-without-hash
  upstream: annotations/auth.go
  secrets: {staff: {auth: 'staff:'}}
  ingresses: [{prefix: {/: app}, with: *basic}]
  checks:
  - {ask: /, headers: *password, status: 401}

- name: password-in-a-map
  upstream: annotations/auth.go
  secrets: {staff: {staff: '{SHA}W6ph5Mm5Pz8GgiULbPgzG37mj9g='}}
  ingresses: [{prefix: {/: app}, with: {auth-type: basic, auth-secret: staff, auth-secret-type: auth-map}}]
  checks:
  - {ask: /, headers: *password, backend: app}

- name: password-with-cors
  upstream: annotations/auth.go
  secrets: *staff
  ingresses: [{prefix: {/: app}, with: {auth-type: basic, auth-secret: staff, enable-cors: 'true'}}]
  checks:
  - {ask: /, status: 401, answer: {access-control-allow-origin: '*'}}

- name: password-exemption
  upstream: settings/no_auth_locations.go
  settings: {no-auth-locations: /public}
  secrets: *staff
  ingresses: [{prefix: {/: app, /public: app}, with: *basic}]
  checks:
  - {ask: /, status: 401}
  - {ask: /, headers: *password, backend: app}
  - {ask: /public, backend: app}

- name: login
  upstream: annotations/auth.go
  services: [sso]
  ingresses:
  - prefix: {/: app}
    with:
      auth-url: &sso 'http://sso.NS.svc.cluster.local:8080/check'
      auth-signin: &signin 'http://$host/login'
      auth-response-headers: X-Role
  checks:
  - {ask: '/?tab=2&n=5', status: 302, answer: {location: 'http://HOST/login?rd=http://HOST%2F%3Ftab%3D2%26n%3D5'}}
  - {ask: /, headers: &session {cookie: session=good}, backend: app, cookie: [session=renewed]}
  - {ask: /, headers: {cookie: session=good, x-role: admin}, sees: {x-role: null}}

- name: login-parameter
  upstream: annotations/auth.go
  services: [sso]
  ingresses: [{prefix: {/: app}, with: {auth-url: *sso, auth-signin: *signin, auth-signin-redirect-param: next}}]
  checks:
  - {ask: '/?tab=2', status: 302, answer: {location: 'http://HOST/login?next=http://HOST%2F%3Ftab%3D2'}}
  - {ask: /, headers: *session, backend: app}

- name: login-cookie-on-errors
  upstream: annotations/auth.go
  services: [sso]
  ingresses:
  - {prefix: {/plain: faulty}, with: {auth-url: *sso}}
  - {prefix: {/always: faulty}, with: {auth-url: *sso, auth-always-set-cookie: 'true'}}
  checks:
  - {ask: /plain/503, headers: *session, status: 503, answer: {set-cookie: null}}
  - {ask: /always/503, headers: *session, status: 503, cookie: [session=renewed]}

- name: login-on-unrouted-paths
  upstream: annotations/auth.go
  services: [sso]
  ingresses:
  - prefix: {/inbox: app}
    with: {auth-url: *sso, auth-signin: *signin, auth-cache-key: everyone, auth-cache-duration: 200 401 10m}
  checks:
  - {ask: /inbox, headers: *session, backend: app}
  - {ask: '/?tab=2', status: 302, answer: {location: 'http://HOST/login?rd=http://HOST%2F%3Ftab%3D2'}}

- name: login-with-bad-url
  upstream: annotations/auth.go
  ingresses: [{prefix: {/inbox: app}, with: {auth-url: 'https://sso..test'}}]
  checks:
  - {ask: /inbox, status: 503}

- name: login-or-password
  upstream: annotations/satisfy.go
  services: [sso]
  secrets: *staff
  ingresses:
  - {prefix: {/: app}, with: {auth-type: basic, auth-secret: staff, auth-url: *sso, auth-signin: *signin, satisfy: any}}
  checks:
  - {ask: /, headers: *password, backend: app}
  - {ask: /, status: 302, answer: {location: 'http://HOST/login?rd=http://HOST%2F'}}

- name: global-login
  upstream: settings/global_external_auth.go
  settings: {global-auth-url: *sso, no-auth-locations: /public}
  services: [sso]
  ingresses:
  - {prefix: {/inbox: app, /public: app}}
  - {prefix: {/health: app}, with: {enable-global-auth: 'false'}}
  checks:
  - {ask: /inbox, status: 401}
  - {ask: /public, backend: app}
  - {ask: /health, backend: app}

- name: deny-list
  upstream: annotations/ipdenylist.go
  settings: {use-forwarded-headers: 'true'}
  ingresses: [{prefix: {/: app}, with: {denylist-source-range: '192.0.2.0/24, 203.0.113.1'}}]
  checks:
  - {ask: /, headers: {x-forwarded-for: 192.0.2.9}, status: 403}
  - {ask: /, headers: {x-forwarded-for: 203.0.113.1}, status: 403}
  - {ask: /, headers: {x-forwarded-for: 203.0.113.2}, backend: app}

- name: deny-within-allow
  upstream: annotations/ipdenylist.go
  settings: {use-forwarded-headers: 'true'}
  ingresses:
  - {prefix: {/: app}, with: {denylist-source-range: 192.0.2.0/28, whitelist-source-range: '192.0.2.0/24, 198.51.100.0/24'}}
  checks:
  - {ask: /, headers: {x-forwarded-for: 192.0.2.9}, status: 403}
  - {ask: /, headers: {x-forwarded-for: 203.0.113.1}, status: 403}
  - {ask: /, headers: {x-forwarded-for: 192.0.2.99}, backend: app}
  - {ask: /, headers: {x-forwarded-for: 198.51.100.1}, backend: app}

- name: blocked-networks
  upstream: settings/global_access_block.go
  settings: {block-cidrs: '192.0.2.0/24,127.0.0.0/8'}
  ingresses: [{prefix: {/: app}}]
  checks:
  - {ask: /, status: 403}

- name: blocked-clients
  upstream: settings/global_access_block.go
  settings: {block-user-agents: '~*crawler\/2\.0\ beta,Scraper', block-referers: '~*spam\.test,junk'}
  ingresses: [{prefix: {/: app}}]
  checks:
  - {ask: /, headers: {user-agent: Some Crawler/2.0 Beta}, status: 403}
  - {ask: /, headers: {user-agent: Scraper}, status: 403}
  - {ask: /, headers: {user-agent: Browser/1.0}, backend: app}
  - {ask: /, headers: {referer: spam.test}, status: 403}
  - {ask: /, headers: {referer: junk}, status: 403}
  - {ask: /, headers: {referer: junket}, backend: app}

- name: client-certificate
  upstream: annotations/authtls.go
  ingresses: [{prefix: {/: app}, tls: tls, with: {auth-tls-secret: NS/tls}}]
  checks:
  - {ask: /, https: true, status: 400}

- name: client-certificate-off
  upstream: annotations/authtls.go
  ingresses: [{prefix: {/: app}, tls: tls, with: {auth-tls-secret: NS/tls, auth-tls-verify-client: 'off'}}]
  checks:
  - {ask: /, https: true, backend: app}

- name: client-certificate-page
  upstream: annotations/authtls.go
  ingresses: [{prefix: {/: app}, tls: tls, with: {auth-tls-secret: NS/tls, auth-tls-error-page: 'http://help.test/why'}}]
  checks:
  - {ask: /, https: true, status: 302, answer: {location: 'http://help.test/why'}}
