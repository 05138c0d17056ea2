the host's name counts first, then the path, then conditions, then age:
  objects:
  - {kind: HTTPRoute, name: wild, spec: {hostnames: ['*.test'], rules: [{matches: [{path: {value: /a/b}}, {path: {value: /w}}], backendRefs: [{name: wild, port: 80}]}]}}
  - {kind: HTTPRoute, name: old, spec: {hostnames: [a.test], rules: [{matches: [{path: {value: /a}}], backendRefs: [{name: old, port: 80}]}]}}
  - kind: HTTPRoute
    name: new
    spec:
      hostnames: [a.test]
      rules:
      - {matches: [{path: {value: /a/}}], backendRefs: [{name: new, port: 80}]}
      - {matches: [{path: {value: /a}, queryParams: [{name: v, value: '2'}]}], backendRefs: [{name: v2, port: 80}]}
  answers:
    /a/b: old forwards to ns/old:80 as /a/b
    /a?x&v=2: new forwards to ns/v2:80 as /a
    /w: wild forwards to ns/wild:80 as /w
    http://x.y.test/a/b: wild forwards to ns/wild:80 as /a/b
standard filters change the path, and any other may refuse:
  objects:
  - kind: HTTPRoute
    name: r
    spec:
      rules:
      - {matches: [{path: {value: /a}}], filters: [{type: URLRewrite, urlRewrite: {path: {replacePrefixMatch: /}}}], backendRefs: &app [{name: app, port: 80}]}
      - {matches: [{path: {value: /b}}], filters: [{type: RequestRedirect, requestRedirect: {scheme: https, port: 443, path: {replacePrefixMatch: /c}}}]}
      - {matches: [{path: {value: /d}}], filters: [{type: ExtensionRef, extensionRef: {group: x, kind: Auth, name: sso}}], backendRefs: *app}
      - {matches: [{path: {value: /e}}]}
  answers:
    /a: r forwards to ns/app:80 as /
    /a/x: r forwards to ns/app:80 as /x
    /b/x?q: r redirects with 302 to https://a.test/c/x?q
    /d: r [Auth/sso] forwards to ns/app:80 as /d
    /e: r answers 500
a route that cannot be read may take any request for its hosts:
  objects:
  - {kind: HTTPRoute, name: good, spec: {rules: [{backendRefs: [{name: app, port: 80}]}]}}
  - {kind: HTTPRoute, name: bad, spec: {hostnames: [a.test], rules: [{backendRefs: [{name: app, weight: -1}]}]}}
  - {kind: HTTPRoute, name: lost, spec: {hostnames: [b.test], parentRefs: edge}}
  - {kind: HTTPRoute, name: elsewhere, spec: {parentRefs: [{name: other}], rules: 1}}
  answers:
    /x: '? bad forwards to a backend of HTTPRoute/bad as /x'
    https://b.test/x: '? lost forwards to a backend of HTTPRoute/lost as /x'
    http://c.test/x: good forwards to ns/app:80 as /x
a pattern that RE2 reads and a table does not may take any path:
  objects:
  - {kind: HTTPRoute, name: r, spec: {rules: [{matches: [{path: {type: RegularExpression, value: '/users/{id}|/admin'}}], backendRefs: [{name: app, port: 80}]}]}}
  answers:
    /admin: '? r forwards to ns/app:80 as /admin'
