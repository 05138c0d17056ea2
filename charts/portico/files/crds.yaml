apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: exposures.portico.dev
spec:
  group: portico.dev
  names:
    categories:
    - portico
    kind: Exposure
    plural: exposures
    shortNames:
    - expo
    singular: exposure
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.url
      name: URL
      type: string
    - jsonPath: .status.routes[0].via
      name: Via
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Accepted")].status
      name: Accepted
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: An Exposure yields a Service, a serving certificate, and routes in whichever API the cluster has.
        properties:
          spec:
            description: What to expose, and where.
            properties:
              adopt:
                description: Take over objects of the same name that have no controller, in place.
                type: boolean
              className:
                description: The ExposureClass to use. Defaults to the class named "default", else to an empty class.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                type: string
              clusters:
                description: Also keep a copy of this Exposure on these member clusters.
                properties:
                  selector:
                    description: Matched against each Cluster's labels, and the key and value of each Label that lists it.
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          description: A requirement on one label.
                          properties:
                            key:
                              description: The label's key.
                              type: string
                            operator:
                              description: In, NotIn, Exists or DoesNotExist.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              description: The values for In and NotIn.
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .values
                            message: In and NotIn need values; Exists and DoesNotExist take none
                            rule: (self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) && size(self.values) > 0)
                        maxItems: 128
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: Labels that must all be present, with these values.
                        maxProperties: 128
                        type: object
                    type: object
                required:
                - selector
                type: object
              deletionPolicy:
                description: |-
                  What happens to the children when the Exposure is deleted: Delete (the default), or Orphan to
                  leave them.
                enum:
                - Delete
                - Orphan
                type: string
              follows:
                description: Do not set it. An earlier release did, and the operator replaces such an Exposure by Moves.
                properties:
                  guards:
                    description: A digest of each guard that the Ingress had when the routes were read from it.
                    items:
                      maxLength: 16
                      type: string
                    maxItems: 256
                    type: array
                  holds:
                    description: Why the routes cannot say what the Ingress now does. The twin then stays as it is.
                    items:
                      maxLength: 4096
                      type: string
                    maxItems: 16
                    type: array
                  ingress:
                    description: The Ingress, in the Exposure's namespace.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                required:
                - ingress
                type: object
              routes:
                description: The routes that lead to the Service from outside. At most 128.
                items:
                  description: A way in from outside the cluster.
                  properties:
                    access:
                      description: Who is let in.
                      properties:
                        allowFrom:
                          description: Only these client addresses or CIDR ranges are let in.
                          items:
                            maxLength: 64
                            not:
                              pattern: ^[0:]*:[fF]{4}:([0-9]+(\.[0-9]+){3}|[0-9a-fA-F]+:[0-9a-fA-F]+)(/|$)
                            pattern: ^(((25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])\.){3}(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])(/(3[0-2]|[12]?[0-9]))?|((([0-9a-fA-F]{1,4}:){6}|::([0-9a-fA-F]{1,4}:){5}|(([0-9a-fA-F]{1,4}:){0}[0-9a-fA-F]{1,4})?::([0-9a-fA-F]{1,4}:){4}|(([0-9a-fA-F]{1,4}:){0,1}[0-9a-fA-F]{1,4})?::([0-9a-fA-F]{1,4}:){3}|(([0-9a-fA-F]{1,4}:){0,2}[0-9a-fA-F]{1,4})?::([0-9a-fA-F]{1,4}:){2}|(([0-9a-fA-F]{1,4}:){0,3}[0-9a-fA-F]{1,4})?::([0-9a-fA-F]{1,4}:){1}|(([0-9a-fA-F]{1,4}:){0,4}[0-9a-fA-F]{1,4})?::)(([0-9a-fA-F]{1,4}:){1}[0-9a-fA-F]{1,4}|((25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])\.){3}(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9]))|(([0-9a-fA-F]{1,4}:){0,5}[0-9a-fA-F]{1,4})?::[0-9a-fA-F]{1,4}|(([0-9a-fA-F]{1,4}:){0,6}[0-9a-fA-F]{1,4})?::)(/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))?)$
                            type: string
                          maxItems: 1024
                          type: array
                        basic:
                          description: A user name and password are asked for.
                          properties:
                            realm:
                              description: The words that a browser shows when it asks.
                              maxLength: 256
                              pattern: ^[ !#%&(-\[\]-_a-z|~]+$
                              type: string
                            secretName:
                              description: A Secret in the route's namespace with an htpasswd file.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                          required:
                          - secretName
                          type: object
                        denyFrom:
                          description: These client addresses or CIDR ranges are refused.
                          items:
                            maxLength: 64
                            not:
                              pattern: ^[0:]*:[fF]{4}:([0-9]+(\.[0-9]+){3}|[0-9a-fA-F]+:[0-9a-fA-F]+)(/|$)
                            pattern: ^(((25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])\.){3}(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])(/(3[0-2]|[12]?[0-9]))?|((([0-9a-fA-F]{1,4}:){6}|::([0-9a-fA-F]{1,4}:){5}|(([0-9a-fA-F]{1,4}:){0}[0-9a-fA-F]{1,4})?::([0-9a-fA-F]{1,4}:){4}|(([0-9a-fA-F]{1,4}:){0,1}[0-9a-fA-F]{1,4})?::([0-9a-fA-F]{1,4}:){3}|(([0-9a-fA-F]{1,4}:){0,2}[0-9a-fA-F]{1,4})?::([0-9a-fA-F]{1,4}:){2}|(([0-9a-fA-F]{1,4}:){0,3}[0-9a-fA-F]{1,4})?::([0-9a-fA-F]{1,4}:){1}|(([0-9a-fA-F]{1,4}:){0,4}[0-9a-fA-F]{1,4})?::)(([0-9a-fA-F]{1,4}:){1}[0-9a-fA-F]{1,4}|((25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])\.){3}(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9]))|(([0-9a-fA-F]{1,4}:){0,5}[0-9a-fA-F]{1,4})?::[0-9a-fA-F]{1,4}|(([0-9a-fA-F]{1,4}:){0,6}[0-9a-fA-F]{1,4})?::)(/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))?)$
                            type: string
                          maxItems: 1024
                          type: array
                        external:
                          description: Another service decides on each request.
                          properties:
                            copyHeaders:
                              description: The headers of the answer that are copied to the request.
                              items:
                                maxLength: 256
                                pattern: ^[-A-Za-z0-9_.]{1,256}$
                                type: string
                              maxItems: 64
                              type: array
                            protocol:
                              description: How the service is asked on a Gateway. Absent, it is as with Gateway, and a move off ingress-nginx is held.
                              enum:
                              - Nginx
                              - Gateway
                              type: string
                            signInURL:
                              description: Where a client is redirected when the answer is 401.
                              maxLength: 2048
                              pattern: ^https?://[-A-Za-z0-9_.$]+(:[0-9]{1,5})?([/?$][-A-Za-z0-9/._~%:@+,=?&$]*)?$
                              type: string
                            url:
                              description: Gets each request's headers, and lets it in by answering 2xx.
                              maxLength: 2048
                              pattern: ^https?://[-A-Za-z0-9_.$]+(:[0-9]{1,5})?([/?$][-A-Za-z0-9/._~%:@+,=?&$]*)?$
                              type: string
                          required:
                          - url
                          type: object
                      type: object
                    alignOnly:
                      description: Only keep the host right in someone else's Ingress called `name`.
                      type: boolean
                    annotations:
                      description: |-
                        Annotations for the route's objects, by API. With any entry here, the route can be expressed only
                        in the APIs that have one, even an empty one. No entry releases a guard: see waive.
                      properties:
                        all:
                          additionalProperties:
                            type: string
                          description: For the objects of every API. Only a guard among them holds a move.
                          maxProperties: 128
                          type: object
                          x-kubernetes-validations:
                          - message: each key must be a name of up to 63 characters, with an optional DNS prefix and slash
                            rule: self.all(k, k.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                        gateway:
                          additionalProperties:
                            type: string
                          description: For HTTPRoutes and GRPCRoutes.
                          maxProperties: 128
                          type: object
                          x-kubernetes-validations:
                          - message: each key must be a name of up to 63 characters, with an optional DNS prefix and slash
                            rule: self.all(k, k.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                        ingress:
                          additionalProperties:
                            type: string
                          description: For Ingresses.
                          maxProperties: 128
                          type: object
                          x-kubernetes-validations:
                          - message: each key must be a name of up to 63 characters, with an optional DNS prefix and slash
                            rule: self.all(k, k.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                        istio:
                          additionalProperties:
                            type: string
                          description: For VirtualServices.
                          maxProperties: 128
                          type: object
                          x-kubernetes-validations:
                          - message: each key must be a name of up to 63 characters, with an optional DNS prefix and slash
                            rule: self.all(k, k.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                        openshift:
                          additionalProperties:
                            type: string
                          description: For OpenShift Routes.
                          maxProperties: 128
                          type: object
                          x-kubernetes-validations:
                          - message: each key must be a name of up to 63 characters, with an optional DNS prefix and slash
                            rule: self.all(k, k.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                      type: object
                    backendTLS:
                      description: Speak TLS to the backend, and verify it in this way.
                      properties:
                        caConfigMap:
                          description: A ConfigMap in the route's namespace whose ca.crt the backend's certificate must verify against.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        hostname:
                          description: The name that the backend's certificate must have.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        verify:
                          description: False encrypts without verifying the backend.
                          type: boolean
                      type: object
                      x-kubernetes-validations:
                      - message: "give caConfigMap and hostname, or verify: false"
                        rule: "has(self.verify) && !self.verify ? !has(self.caConfigMap) && !has(self.hostname) : has(self.caConfigMap) && has(self.hostname)"
                    className:
                      description: The ExposureClass for this route, instead of the Exposure's.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    cors:
                      description: Which other origins' pages may call the route.
                      properties:
                        credentials:
                          description: Whether they may send cookies and other credentials.
                          type: boolean
                        exposeHeaders:
                          description: The response headers that they may read.
                          items:
                            maxLength: 256
                            pattern: ^[-A-Za-z0-9_.*]+$
                            type: string
                          maxItems: 64
                          type: array
                        headers:
                          description: The request headers that they may send.
                          items:
                            maxLength: 256
                            pattern: ^[-A-Za-z0-9_.*]+$
                            type: string
                          maxItems: 64
                          type: array
                        maxAge:
                          description: How long a browser may keep the answer to a preflight request.
                          pattern: ^([0-9]{1,5}(h|m|s|ms)){1,4}$
                          type: string
                        methods:
                          description: The methods that they may use.
                          items:
                            maxLength: 16
                            pattern: ^([A-Z]+|\*)$
                            type: string
                          maxItems: 16
                          type: array
                        origins:
                          description: The origins, as in https://app.example.com or https://*.example.com; "*" is any.
                          items:
                            maxLength: 253
                            pattern: ^(\*|[a-z][-+.a-z0-9]*://(\*\.)?[-A-Za-z0-9.]+(:[0-9]{1,5})?)$
                            type: string
                          maxItems: 64
                          minItems: 1
                          type: array
                      required:
                      - origins
                      type: object
                    defaultBackend:
                      description: Where requests go that match no path. Ingress only.
                      properties:
                        port:
                          allOf:
                          - pattern: "[a-z]"
                          description: Its port, by name or number. Optional when it has only one.
                          maximum: 65535.0
                          minimum: 1.0
                          nullable: true
                          pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                          x-kubernetes-int-or-string: true
                        service:
                          description: The Service. Defaults to the Exposure's.
                          pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                          type: string
                      type: object
                    filters:
                      description: The gateway's own filters, for what no field says. Gateway API only. At most 8.
                      items:
                        description: An object of the gateway's own in the route's namespace, attached as an ExtensionRef.
                        properties:
                          group:
                            description: Its API group, as in traefik.io.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          kind:
                            description: Its kind, as in Middleware.
                            maxLength: 63
                            pattern: ^[A-Za-z]([-A-Za-z0-9]*[A-Za-z0-9])?$
                            type: string
                          name:
                            description: Its name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - group
                        - kind
                        - name
                        type: object
                      maxItems: 8
                      type: array
                    headers:
                      description: Edits to the headers of requests and responses.
                      properties:
                        request:
                          description: Edits on the way to the backend.
                          properties:
                            add:
                              additionalProperties:
                                maxLength: 4096
                                pattern: ^[!-~]([ -~]*[!-~])?$
                                type: string
                              description: Headers to add beside any of the same name. At most 16.
                              maxProperties: 16
                              type: object
                              x-kubernetes-validations:
                              - message: each key must be a header name of letters, digits and -_.
                                rule: self.all(k, k.matches('^[-A-Za-z0-9_.]{1,256}$'))
                            remove:
                              description: The names of headers to remove. At most 16.
                              items:
                                maxLength: 256
                                pattern: ^[-A-Za-z0-9_.*]+$
                                type: string
                              maxItems: 16
                              type: array
                            set:
                              additionalProperties:
                                maxLength: 4096
                                pattern: ^[!-~]([ -~]*[!-~])?$
                                type: string
                              description: Headers to set, replacing any of the same name. At most 16.
                              maxProperties: 16
                              type: object
                              x-kubernetes-validations:
                              - message: each key must be a header name of letters, digits and -_.
                                rule: self.all(k, k.matches('^[-A-Za-z0-9_.]{1,256}$'))
                          type: object
                        response:
                          description: Edits on the way to the client.
                          properties:
                            add:
                              additionalProperties:
                                maxLength: 4096
                                pattern: ^[!-~]([ -~]*[!-~])?$
                                type: string
                              description: Headers to add beside any of the same name. At most 16.
                              maxProperties: 16
                              type: object
                              x-kubernetes-validations:
                              - message: each key must be a header name of letters, digits and -_.
                                rule: self.all(k, k.matches('^[-A-Za-z0-9_.]{1,256}$'))
                            remove:
                              description: The names of headers to remove. At most 16.
                              items:
                                maxLength: 256
                                pattern: ^[-A-Za-z0-9_.*]+$
                                type: string
                              maxItems: 16
                              type: array
                            set:
                              additionalProperties:
                                maxLength: 4096
                                pattern: ^[!-~]([ -~]*[!-~])?$
                                type: string
                              description: Headers to set, replacing any of the same name. At most 16.
                              maxProperties: 16
                              type: object
                              x-kubernetes-validations:
                              - message: each key must be a header name of letters, digits and -_.
                                rule: self.all(k, k.matches('^[-A-Za-z0-9_.]{1,256}$'))
                          type: object
                      type: object
                    hosts:
                      description: The hosts to answer on, at most 128. Defaults to the class's hostTemplate; "*" is any host.
                      items:
                        maxLength: 253
                        not:
                          pattern: ^[0-9]+(\.[0-9]+){3}$
                        pattern: ^(\*|(\*\.)?[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*)$
                        type: string
                      maxItems: 128
                      type: array
                      x-kubernetes-list-type: set
                    httpOnly:
                      description: "In place of tls: no HTTPS is wanted, though a default certificate gave some."
                      type: boolean
                    maxBodySize:
                      description: The largest request body, as in 512Ki; 0 is no limit.
                      maximum: 9999999999.0
                      minimum: 0.0
                      nullable: true
                      pattern: ^([0-9]{1,10}|[0-9]{1,7}(Ki|Mi|k|M)|[0-9]{1,4}(Gi|G))$
                      x-kubernetes-int-or-string: true
                    name:
                      description: |-
                        The name of the route's object. Defaults to the Exposure's. Routes that share a name make one
                        Ingress, so must agree on class and annotations.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    paths:
                      description: The paths to serve, at most 256. Defaults to "/", or to none with a defaultBackend.
                      items:
                        anyOf:
                        - allOf:
                          - properties:
                              path:
                                not:
                                  pattern: //|/\.\.?(/|$)|%2[fF]
                                pattern: ^/([!$-&(-:<-\[\]-_a-z|~]|\\[!$-&(-:<-_a-z|~])*$
                              rewrite:
                                pattern: ^/[-A-Za-z0-9/._~%:@+,=]*$
                        - allOf:
                          - properties:
                              type:
                                enum:
                                - Regex
                            required:
                            - type
                        description: Requests to match, and where they go.
                        properties:
                          backends:
                            description: Backends that share these requests by weight, in place of service. At most 16.
                            items:
                              description: A backend that gets a share of a path's requests.
                              properties:
                                port:
                                  allOf:
                                  - pattern: "[a-z]"
                                  description: Its port, by name or number. Optional when it has only one.
                                  maximum: 65535.0
                                  minimum: 1.0
                                  nullable: true
                                  pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                                  x-kubernetes-int-or-string: true
                                service:
                                  description: A Service in the Exposure's namespace.
                                  pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                                  type: string
                                weight:
                                  description: Its share, against the sum of all weights. Defaults to 1.
                                  format: int32
                                  maximum: 1000000.0
                                  minimum: 0.0
                                  type: integer
                              required:
                              - service
                              type: object
                            maxItems: 16
                            type: array
                          path:
                            description: The path to match. It starts with "/" and holds no space, quote, "#" or ";", and braces only as a Regex.
                            maxLength: 1024
                            pattern: ^[/(^]([!$-&(-:<-\[\]-_a-~]|\\[!$-&(-:<-_a-~])*$
                            type: string
                          port:
                            allOf:
                            - pattern: "[a-z]"
                            description: |-
                              The port, by name or number. Defaults to the route's port on the Exposure's own Service, else to
                              the Service's only port.
                            maximum: 65535.0
                            minimum: 1.0
                            nullable: true
                            pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                            x-kubernetes-int-or-string: true
                          redirect:
                            description: Redirect these requests.
                            properties:
                              code:
                                description: 301, 302 (the default), 303, 307 or 308.
                                enum:
                                - 301
                                - 302
                                - 303
                                - 307
                                - 308
                                format: int32
                                type: integer
                              keepPath:
                                description: Whether the request's path and query follow the URL.
                                type: boolean
                              url:
                                description: "Where to: an http or https URL, or a path on the same host."
                                maxLength: 2048
                                pattern: ^(https?://[-A-Za-z0-9_.]+(:[0-9]{1,5})?([/?][-A-Za-z0-9/._~%:@+,=?&#]*)?|/([-A-Za-z0-9._~%:@+,=?&#][-A-Za-z0-9/._~%:@+,=?&#]*)?)$
                                type: string
                            required:
                            - url
                            type: object
                          respond:
                            description: Answer these requests at the edge.
                            properties:
                              code:
                                description: The status code.
                                format: int32
                                maximum: 599.0
                                minimum: 200.0
                                type: integer
                            required:
                            - code
                            type: object
                          rewrite:
                            description: |-
                              Replaces the matched part of the path on the way to the backend. After a Regex it is the whole
                              path, with $1 to $9 for captures.
                            maxLength: 1024
                            pattern: ^(/|\$[1-9])([-A-Za-z0-9/._~%:@+,=]|\$[1-9])*$
                            type: string
                          service:
                            description: Another Service in this namespace to send these requests to.
                            pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                            type: string
                          type:
                            description: |-
                              Prefix (the default, by whole segments), Exact, Regex (RE2, for the whole path; tried in order, after
                              exact paths and before prefixes), or ImplementationSpecific (Ingress only, unless the path is "/").
                            enum:
                            - Prefix
                            - Exact
                            - ImplementationSpecific
                            - Regex
                            type: string
                          when:
                            description: What a request must have, beside its path.
                            properties:
                              cookie:
                                description: A cookie that it must have.
                                properties:
                                  name:
                                    description: Its name.
                                    maxLength: 128
                                    pattern: ^[-A-Za-z0-9_.]+$
                                    type: string
                                  value:
                                    description: Its value.
                                    maxLength: 256
                                    pattern: ^[-A-Za-z0-9_.]+$
                                    type: string
                                required:
                                - name
                                - value
                                type: object
                              headers:
                                description: Headers that it must have. At most 8.
                                items:
                                  description: A request header.
                                  properties:
                                    name:
                                      description: Its name, in any letter case.
                                      maxLength: 256
                                      pattern: ^[-A-Za-z0-9_.]{1,256}$
                                      type: string
                                    type:
                                      description: Exact (the default), or Regex for an RE2 pattern.
                                      enum:
                                      - Exact
                                      - Regex
                                      type: string
                                    value:
                                      description: Its whole value.
                                      maxLength: 1024
                                      minLength: 1
                                      pattern: ^[!-_a-~]([ -_a-~]*[!-_a-~])?$
                                      type: string
                                  required:
                                  - name
                                  - value
                                  type: object
                                maxItems: 8
                                type: array
                            type: object
                        required:
                        - path
                        type: object
                        x-kubernetes-validations:
                        - message: give one of service, backends, redirect and respond, and a rewrite only with the first two
                          rule: "(has(self.service) || has(self.port) ? 1 : 0) + (has(self.backends) && size(self.backends) > 0 ? 1 : 0) + (has(self.redirect) ? 1 : 0) + (has(self.respond) ? 1 : 0) <= 1 && !(has(self.rewrite) && (has(self.redirect) || has(self.respond)))"
                      maxItems: 256
                      type: array
                    port:
                      allOf:
                      - pattern: "[a-z]"
                      description: The Service's port, by name or number. Optional when it has only one.
                      maximum: 65535.0
                      minimum: 1.0
                      nullable: true
                      pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                      x-kubernetes-int-or-string: true
                    protocol:
                      description: "The protocol to the backend: HTTP (the default), HTTPS or GRPC."
                      enum:
                      - HTTP
                      - HTTPS
                      - GRPC
                      type: string
                    rateLimit:
                      description: Limits for each client address.
                      properties:
                        burst:
                          description: The requests that may come at once.
                          format: int32
                          maximum: 10000000.0
                          minimum: 1.0
                          type: integer
                        connections:
                          description: The requests that may be under way at one time.
                          format: int32
                          maximum: 1000000.0
                          minimum: 1.0
                          type: integer
                        per:
                          description: The period. Defaults to 1s.
                          pattern: ^([0-9]{1,5}(h|m|s|ms)){1,4}$
                          type: string
                        requests:
                          description: The requests allowed in each period.
                          format: int32
                          maximum: 1000000.0
                          minimum: 1.0
                          type: integer
                      type: object
                      x-kubernetes-validations:
                      - message: give requests, or connections alone
                        rule: has(self.requests) || (has(self.connections) && !has(self.per) && !has(self.burst))
                    redirectFrom:
                      description: Further hosts that redirect to the first one, keeping the path. At most 16.
                      items:
                        maxLength: 253
                        not:
                          pattern: ^[0-9]+(\.[0-9]+){3}$
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                      maxItems: 16
                      type: array
                      x-kubernetes-list-type: set
                    retire:
                      description: When to remove this route's objects in an API that it has left, instead of the class's rule.
                      properties:
                        after:
                          description: |-
                            How long the new route must have been accepted, counted from the later of its acceptance and this
                            request. Defaults to 1h.
                          pattern: ^([0-9]{1,5}(h|m|s|ms)){1,4}$
                          type: string
                        from:
                          description: The APIs whose replaced routes may be removed.
                          items:
                            description: An API that routes can be made in.
                            enum:
                            - Ingress
                            - Gateway
                            - Istio
                            - OpenShift
                            type: string
                          maxItems: 16
                          type: array
                      type: object
                    skipDefaults:
                      description: The class's defaults that this route goes without, as in access.external.
                      items:
                        maxLength: 280
                        pattern: ^(headers(\.(request|response)(\.[-A-Za-z0-9_.]+)?)?|cors|access(\.(allowFrom|denyFrom|basic|external))?|rateLimit|maxBodySize|sticky|timeout)$
                        type: string
                      maxItems: 32
                      type: array
                    sticky:
                      description: Send each client to the same pod, by a cookie.
                      properties:
                        cookie:
                          description: The cookie's name.
                          maxLength: 128
                          pattern: ^[-A-Za-z0-9_.]+$
                          type: string
                        maxAge:
                          description: How long it lasts. Without it, until the browser closes.
                          pattern: ^([0-9]{1,5}(h|m|s|ms)){1,4}$
                          type: string
                      required:
                      - cookie
                      type: object
                    timeout:
                      description: How long the backend may take to answer, as in 60s.
                      pattern: ^([0-9]{1,5}(h|m|s|ms)){1,4}$
                      type: string
                    tls:
                      description: Serve HTTPS. Empty, it uses the platform's certificate.
                      properties:
                        http:
                          description: |-
                            What plain HTTP requests get: Redirect or Allow. Without it, an Ingress controller does its own
                            default and the other APIs redirect.
                          enum:
                          - Redirect
                          - Allow
                          type: string
                        issue:
                          description: Have an issuer fill the Secret, which defaults to the route's name and "-edge-tls".
                          type: boolean
                        issuer:
                          description: Who signs the certificate, instead of the class's issuer.
                          properties:
                            certManager:
                              description: A cert-manager issuer.
                              properties:
                                group:
                                  description: The API group of an external issuer.
                                  type: string
                                kind:
                                  description: Issuer or ClusterIssuer, or an external issuer's kind. cert-manager defaults it to Issuer.
                                  type: string
                                name:
                                  description: The issuer's name.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                              required:
                              - name
                              type: object
                            gardener:
                              description: An issuer of Gardener's cert-management.
                              properties:
                                name:
                                  description: The issuer's name.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                                namespace:
                                  description: The issuer's namespace.
                                  pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                                  type: string
                              required:
                              - name
                              type: object
                          type: object
                          x-kubernetes-validations:
                          - message: give certManager or gardener, not both
                            rule: "!(has(self.certManager) && has(self.gardener))"
                        options:
                          description: What to ask of the issuer, beside the hosts.
                          properties:
                            commonName:
                              description: The subject's common name.
                              maxLength: 64
                              minLength: 1
                              pattern: ^[!-~]([ -~]*[!-~])?$
                              type: string
                            duration:
                              description: How long the certificate lasts, as in 90d or 2160h.
                              maxLength: 32
                              pattern: ^([0-9]{1,8}[dhms]){1,4}$
                              type: string
                            privateKey:
                              description: The key to make.
                              properties:
                                algorithm:
                                  description: RSA, ECDSA or Ed25519.
                                  enum:
                                  - RSA
                                  - ECDSA
                                  - Ed25519
                                  type: string
                                encoding:
                                  description: PKCS1 or PKCS8.
                                  enum:
                                  - PKCS1
                                  - PKCS8
                                  type: string
                                rotationPolicy:
                                  description: Always makes a new key at each renewal; Never keeps it.
                                  enum:
                                  - Always
                                  - Never
                                  type: string
                                size:
                                  description: Its size in bits.
                                  format: int32
                                  maximum: 8192.0
                                  minimum: 256.0
                                  type: integer
                              type: object
                            renewBefore:
                              description: How long before its end it is renewed.
                              maxLength: 32
                              pattern: ^([0-9]{1,8}[dhms]){1,4}$
                              type: string
                            usages:
                              description: What the key may be used for, in cert-manager's words, as in "server auth".
                              items:
                                maxLength: 32
                                pattern: ^[a-z][a-z /]*$
                                type: string
                              maxItems: 24
                              type: array
                          type: object
                        passthrough:
                          description: Pass TLS on to the backend, unread. Only the host can then be matched.
                          type: boolean
                        secretName:
                          description: The TLS Secret with the certificate for the hosts.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .issue
                        message: issuer and options need issue
                        rule: (has(self.issue) && self.issue) || !(has(self.issuer) || has(self.options))
                      - fieldPath: .passthrough
                        message: with passthrough the backend has the certificate, so give neither secretName nor issue
                        rule: "!(has(self.passthrough) && self.passthrough) || !(has(self.secretName) || (has(self.issue) && self.issue))"
                    via:
                      description: "The route API, instead of the class's: Auto, Ingress, Gateway, Istio or OpenShift."
                      enum:
                      - Auto
                      - Ingress
                      - Gateway
                      - Istio
                      - OpenShift
                      type: string
                    waive:
                      description: |-
                        Annotations that stay on the Ingress and do not hold a move. A guard needs its exact key; for others, "*"
                        matches any run of characters.
                      items:
                        maxLength: 317
                        pattern: ^[-A-Za-z0-9_./*]+$
                        type: string
                      maxItems: 128
                      type: array
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .hosts
                    message: alignOnly takes at most one host, which cannot be *
                    rule: "!(has(self.alignOnly) && self.alignOnly) || !has(self.hosts) || size(self.hosts) == 0 || (size(self.hosts) == 1 && self.hosts[0] != '*')"
                  - fieldPath: .alignOnly
                    message: alignOnly keeps only the host, so cannot be combined with paths, defaultBackend, tls or timeout
                    rule: "!(has(self.alignOnly) && self.alignOnly) || !((has(self.paths) && size(self.paths) > 0) || has(self.defaultBackend) || has(self.tls) || has(self.timeout))"
                  - fieldPath: .alignOnly
                    message: alignOnly keeps only the host, so cannot be combined with what a route does to requests
                    rule: "!(has(self.alignOnly) && self.alignOnly) || !((has(self.redirectFrom) && size(self.redirectFrom) > 0) || has(self.headers) || has(self.cors) || has(self.access) || has(self.rateLimit) || has(self.maxBodySize) || has(self.sticky) || has(self.backendTLS) || (has(self.filters) && size(self.filters) > 0))"
                  - fieldPath: .httpOnly
                    message: give httpOnly or tls, not both
                    rule: "!(has(self.httpOnly) && self.httpOnly && has(self.tls))"
                maxItems: 128
                type: array
              service:
                description: A Service to keep, named like the Exposure.
                properties:
                  allocateLoadBalancerNodePorts:
                    description: Whether a LoadBalancer gets node ports. Turning it off keeps those that it already has.
                    type: boolean
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations for the Service. It inherits none from the Exposure.
                    maxProperties: 128
                    type: object
                    x-kubernetes-validations:
                    - message: each key must be a name of up to 63 characters, with an optional DNS prefix and slash
                      rule: self.all(k, k.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                  clusterIP:
                    description: "\"None\" makes the Service headless. It cannot be changed on a live Service."
                    maxLength: 4
                    pattern: ^None$
                    type: string
                  externalTrafficPolicy:
                    description: Local keeps traffic from outside on the node that it reached. Defaults to Cluster.
                    enum:
                    - Cluster
                    - Local
                    type: string
                  internalTrafficPolicy:
                    description: Local keeps traffic from pods on their own node. Defaults to Cluster.
                    enum:
                    - Cluster
                    - Local
                    type: string
                  ipFamilies:
                    description: IPv4, IPv6 or both, the primary family first.
                    items:
                      description: An IP version.
                      enum:
                      - IPv4
                      - IPv6
                      type: string
                    maxItems: 2
                    type: array
                  ipFamilyPolicy:
                    description: SingleStack (the default), PreferDualStack or RequireDualStack.
                    enum:
                    - SingleStack
                    - PreferDualStack
                    - RequireDualStack
                    type: string
                  labels:
                    additionalProperties:
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                      type: string
                    description: Labels for the Service. It inherits none from the Exposure.
                    maxProperties: 128
                    type: object
                    x-kubernetes-validations:
                    - message: each key must be a name of up to 63 characters, with an optional DNS prefix and slash
                      rule: self.all(k, k.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                  loadBalancerClass:
                    description: The load balancer implementation. It cannot be changed on a live LoadBalancer.
                    maxLength: 317
                    type: string
                  loadBalancerIP:
                    description: The address to ask the load balancer for.
                    maxLength: 45
                    type: string
                  loadBalancerSourceRanges:
                    description: The client networks that the load balancer lets in, in CIDR notation.
                    items:
                      maxLength: 64
                      not:
                        pattern: ^[0:]*:[fF]{4}:([0-9]+(\.[0-9]+){3}|[0-9a-fA-F]+:[0-9a-fA-F]+)(/|$)
                      pattern: ^(((25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])\.){3}(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])/(3[0-2]|[12]?[0-9])|((([0-9a-fA-F]{1,4}:){6}|::([0-9a-fA-F]{1,4}:){5}|(([0-9a-fA-F]{1,4}:){0}[0-9a-fA-F]{1,4})?::([0-9a-fA-F]{1,4}:){4}|(([0-9a-fA-F]{1,4}:){0,1}[0-9a-fA-F]{1,4})?::([0-9a-fA-F]{1,4}:){3}|(([0-9a-fA-F]{1,4}:){0,2}[0-9a-fA-F]{1,4})?::([0-9a-fA-F]{1,4}:){2}|(([0-9a-fA-F]{1,4}:){0,3}[0-9a-fA-F]{1,4})?::([0-9a-fA-F]{1,4}:){1}|(([0-9a-fA-F]{1,4}:){0,4}[0-9a-fA-F]{1,4})?::)(([0-9a-fA-F]{1,4}:){1}[0-9a-fA-F]{1,4}|((25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])\.){3}(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9]))|(([0-9a-fA-F]{1,4}:){0,5}[0-9a-fA-F]{1,4})?::[0-9a-fA-F]{1,4}|(([0-9a-fA-F]{1,4}:){0,6}[0-9a-fA-F]{1,4})?::)/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))$
                      type: string
                    maxItems: 1024
                    type: array
                  ports:
                    description: The ports to serve, each with its own number and protocol. At most 128.
                    items:
                      description: One port of the Service.
                      properties:
                        appProtocol:
                          description: The application protocol, such as http or kubernetes.io/h2c.
                          maxLength: 317
                          type: string
                        name:
                          description: Defaults to the number and protocol, as in "8080-tcp".
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                          type: string
                        nodePort:
                          description: Pins the node port. Without it one is allocated, and kept.
                          format: int32
                          maximum: 65535.0
                          minimum: 1.0
                          type: integer
                        port:
                          description: The port that clients connect to.
                          format: int32
                          maximum: 65535.0
                          minimum: 1.0
                          type: integer
                        protocol:
                          description: TCP (the default), UDP or SCTP.
                          enum:
                          - TCP
                          - UDP
                          - SCTP
                          type: string
                        targetPort:
                          allOf:
                          - pattern: "[a-z]"
                          description: The pods' port, by number or name. Defaults to `port`.
                          maximum: 65535.0
                          minimum: 1.0
                          nullable: true
                          pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                          x-kubernetes-int-or-string: true
                      required:
                      - port
                      type: object
                    maxItems: 128
                    type: array
                    x-kubernetes-validations:
                    - message: "duplicate port: each must have its own number and protocol"
                      rule: "self.all(a, self.exists_one(b, a.port == b.port && (has(a.protocol) ? a.protocol : 'TCP') == (has(b.protocol) ? b.protocol : 'TCP')))"
                    - message: duplicate port name
                      rule: self.all(a, !has(a.name) || self.exists_one(b, has(b.name) && a.name == b.name))
                    - message: "duplicate port name: an unnamed port is named after its number and protocol"
                      rule: "self.all(a, !has(a.name) || !a.name.matches('^[1-9][0-9]{0,4}-(tcp|udp|sctp)$') || !self.exists(b, !has(b.name) && b.port == int(a.name.split('-')[0]) && a.name.upperAscii().endsWith(has(b.protocol) ? b.protocol : 'TCP')))"
                    - message: duplicate nodePort
                      rule: "self.all(a, !has(a.nodePort) || self.exists_one(b, has(b.nodePort) && a.nodePort == b.nodePort && (has(a.protocol) ? a.protocol : 'TCP') == (has(b.protocol) ? b.protocol : 'TCP')))"
                  publishNotReadyAddresses:
                    description: Publish the addresses of pods that are not ready.
                    type: boolean
                  selector:
                    additionalProperties:
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$
                      type: string
                    description: The labels of the pods that serve it. Without one, endpoints are up to someone else.
                    maxProperties: 128
                    type: object
                    x-kubernetes-validations:
                    - message: each key must be a name of up to 63 characters, with an optional DNS prefix and slash
                      rule: self.all(k, k.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                  sessionAffinity:
                    description: ClientIP sends each client to the same pod. Defaults to None.
                    enum:
                    - None
                    - ClientIP
                    type: string
                  trafficDistribution:
                    description: Which endpoints to prefer, such as PreferClose.
                    maxLength: 253
                    type: string
                  type:
                    description: ClusterIP (the default), NodePort or LoadBalancer.
                    enum:
                    - ClusterIP
                    - NodePort
                    - LoadBalancer
                    type: string
                type: object
                x-kubernetes-validations:
                - fieldPath: .ports
                  message: give at least one port, unless the Service is headless
                  rule: has(self.clusterIP) || (has(self.ports) && size(self.ports) > 0)
                - fieldPath: .clusterIP
                  message: a headless Service must have type ClusterIP
                  rule: "!has(self.clusterIP) || !has(self.type) || self.type == 'ClusterIP'"
                - fieldPath: .ports
                  message: nodePort needs type NodePort or LoadBalancer
                  rule: (has(self.type) && self.type != 'ClusterIP') || !has(self.ports) || self.ports.all(p, !has(p.nodePort))
                - fieldPath: .externalTrafficPolicy
                  message: externalTrafficPolicy needs type NodePort or LoadBalancer
                  rule: (has(self.type) && self.type != 'ClusterIP') || !has(self.externalTrafficPolicy)
                - fieldPath: .type
                  message: allocateLoadBalancerNodePorts, loadBalancerClass and loadBalancerSourceRanges need type LoadBalancer
                  rule: (has(self.type) && self.type == 'LoadBalancer') || !(has(self.allocateLoadBalancerNodePorts) || has(self.loadBalancerClass) || (has(self.loadBalancerSourceRanges) && size(self.loadBalancerSourceRanges) > 0))
                - fieldPath: .ipFamilies
                  message: two ipFamilies must differ, and need a dual-stack ipFamilyPolicy
                  rule: "!has(self.ipFamilies) || size(self.ipFamilies) < 2 || (has(self.ipFamilyPolicy) && self.ipFamilyPolicy != 'SingleStack' && self.ipFamilies[0] != self.ipFamilies[1])"
              serviceRef:
                description: Someone else's Service to route to, instead of `service`.
                properties:
                  name:
                    description: The Service's name.
                    pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              servingCert:
                description: A certificate for the Service's names inside the cluster.
                properties:
                  secretName:
                    description: The TLS Secret to keep. Defaults to the Exposure's name followed by "-tls".
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                type: object
            type: object
            x-kubernetes-validations:
            - fieldPath: .serviceRef
              message: give service or serviceRef, not both
              rule: "!(has(self.service) && has(self.serviceRef))"
            - fieldPath: .service
              message: give service or serviceRef
              rule: "has(self.service) || has(self.serviceRef) || (has(self.follows) && !(has(self.routes) && size(self.routes) > 0)) || (!has(self.servingCert) && has(self.routes) && size(self.routes) > 0 && self.routes.all(r, !(has(r.alignOnly) && r.alignOnly) && (!has(r.defaultBackend) || has(r.defaultBackend.service)) && (has(r.paths) && size(r.paths) > 0 ? r.paths.all(p, has(p.service) || (has(p.backends) && size(p.backends) > 0) || has(p.redirect) || has(p.respond)) : has(r.defaultBackend))))"
            - fieldPath: .routes
              message: hosts times paths, over all routes, must be at most 4096
              rule: "!has(self.routes) || [{'routes': self.routes.map(r, (has(r.hosts) && size(r.hosts) > 0 ? size(r.hosts) : 1) * (has(r.paths) && size(r.paths) > 0 ? size(r.paths) : 1))}].all(pairs, pairs.routes.sum() <= 4096)"
            - fieldPath: .clusters
              message: clusters cannot be combined with adopt or alignOnly
              rule: "!has(self.clusters) || !((has(self.adopt) && self.adopt) || (has(self.routes) && self.routes.exists(r, has(r.alignOnly) && r.alignOnly)))"
          status:
            default:
              observedGeneration: -1
            description: What Portico last saw and did.
            nullable: true
            properties:
              className:
                description: The ExposureClass in use. If it disappears, what is live is frozen.
                type: string
              clusters:
                description: Each member cluster that has, or should have, a copy.
                items:
                  description: The state of the copy on one member cluster.
                  properties:
                    message:
                      description: What is in the way, and the remedy.
                      type: string
                    name:
                      description: The Cluster's name.
                      type: string
                    neverReached:
                      description: No connection to the member has been made since it matched, so it has no copy to withdraw.
                      type: boolean
                    ready:
                      description: Whether the copy is in place and ready.
                      type: boolean
                  required:
                  - name
                  - ready
                  type: object
                type: array
              conditions:
                description: "Ready: every child is as asked. Accepted: what the route controllers say."
                items:
                  description: One aspect of the state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      default: ""
                      description: The field at fault, and the remedy.
                      type: string
                    observedGeneration:
                      description: The generation that this condition describes.
                      format: int64
                      type: integer
                    reason:
                      description: The cause, in one word.
                      type: string
                    status:
                      description: True, False or Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: Ready or Accepted.
                      type: string
                  required:
                  - reason
                  - status
                  - type
                  type: object
                type: array
              observedGeneration:
                default: -1
                description: The generation that this status describes; -1 until Portico has seen the Exposure.
                format: int64
                type: integer
              routes:
                description: Each route and its live objects.
                items:
                  description: The state of the routes that share a name.
                  properties:
                    alignOnly:
                      description: Whether Portico only keeps the host right in someone else's Ingress.
                      type: boolean
                    className:
                      description: The ExposureClass in use.
                      type: string
                    guards:
                      description: A digest of each guard that its twin had when it was last up to date.
                      items:
                        type: string
                      type: array
                    holds:
                      description: What keeps it from moving, or closes paths of its twin, each with the remedy.
                      items:
                        type: string
                      type: array
                    hosts:
                      description: The hosts that it answers on.
                      items:
                        type: string
                      type: array
                    name:
                      description: The route's name.
                      type: string
                    objects:
                      description: Its live objects, in every API.
                      items:
                        description: The state of one live object of a route.
                        properties:
                          accepted:
                            description: "Whether its route controller accepts it: True, False or Unknown."
                            enum:
                            - "True"
                            - "False"
                            - Unknown
                            type: string
                          addresses:
                            description: The addresses that it is served at.
                            items:
                              type: string
                            type: array
                          handMade:
                            description: Whether someone else made it, and it serves the same as a twin would.
                            type: boolean
                          kind:
                            description: The object's kind.
                            type: string
                          message:
                            description: What its route controller objects to, or what it waits for.
                            type: string
                          name:
                            description: The object's name.
                            type: string
                          retireAt:
                            description: When it will be removed.
                            format: date-time
                            type: string
                          retiringSince:
                            description: Since when its replacement has been accepted and its retirement asked for.
                            format: date-time
                            type: string
                        required:
                        - accepted
                        - kind
                        - name
                        type: object
                      type: array
                    refusedHost:
                      description: The host that it was refused, because another namespace has it.
                      type: string
                    shadowed:
                      description: The paths that its twin leaves out, because an older Ingress gets their requests.
                      items:
                        type: string
                      type: array
                    via:
                      description: The API that the route is in, or is moving to.
                      enum:
                      - Ingress
                      - Gateway
                      - Istio
                      - OpenShift
                      type: string
                    written:
                      description: What bound its objects when they were last up to date.
                      properties:
                        classes:
                          additionalProperties:
                            items:
                              type: string
                            type: array
                          default: {}
                          description: Its classes, with a digest of each guard that they had.
                          type: object
                        externalNames:
                          description: The ExternalName Services that it led to.
                          items:
                            type: string
                          type: array
                      type: object
                  required:
                  - name
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              url:
                description: Where the first route answers.
                type: string
            type: object
        required:
        - spec
        title: Exposure
        type: object
        x-kubernetes-validations:
        - message: metadata.name must have at most 63 characters, since it becomes a label value
          rule: size(self.metadata.name) <= 63
        - message: metadata.name names the Service, so must start with a letter and hold only a-z, 0-9 and -
          rule: "!has(self.spec.service) || self.metadata.name.matches('^[a-z]([-a-z0-9]*[a-z0-9])?$')"
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: exposureclasses.portico.dev
spec:
  group: portico.dev
  names:
    categories:
    - portico
    kind: ExposureClass
    plural: exposureclasses
    singular: exposureclass
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.via
      name: Via
      type: string
    - jsonPath: .spec.hostTemplate
      name: Host Template
      type: string
    - jsonPath: .spec.follow.ingressClassNames
      name: Follows
      priority: 1
      type: string
    - jsonPath: .status.follow.message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: "An ExposureClass holds the platform's side of an Exposure: the route API, its settings and the limits."
        properties:
          spec:
            description: How this cluster exposes things, and what it allows.
            properties:
              allow:
                description: |-
                  Limits on the Exposures of this class. It denies patterns, skipDefaults, filters, issuers, externalAuth,
                  clusters and shared hosts unless it lists them. Without it, Exposures have those of the class called default.
                properties:
                  adopt:
                    description: Whether adopt and alignOnly may be used.
                    type: boolean
                  annotations:
                    description: The annotation keys that Services and routes may be given; "*" matches any run of characters.
                    items:
                      type: string
                    type: array
                  clusters:
                    description: The member clusters that copies may go to. Empty is all of them; absent is none.
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          description: A requirement on one label.
                          properties:
                            key:
                              description: The label's key.
                              type: string
                            operator:
                              description: In, NotIn, Exists or DoesNotExist.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              description: The values for In and NotIn.
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .values
                            message: In and NotIn need values; Exists and DoesNotExist take none
                            rule: (self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) && size(self.values) > 0)
                        maxItems: 128
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: Labels that must all be present, with these values.
                        maxProperties: 128
                        type: object
                    type: object
                  domains:
                    description: The domains that hosts must be, or be under.
                    items:
                      type: string
                    type: array
                  externalAuth:
                    description: The URLs that access.external may call; "*" matches any run of characters.
                    items:
                      maxLength: 2048
                      minLength: 1
                      type: string
                    maxItems: 128
                    type: array
                  filters:
                    description: The filters that routes may name, as group/Kind; "*" matches any run of characters.
                    items:
                      maxLength: 2048
                      minLength: 1
                      type: string
                    maxItems: 128
                    type: array
                  issuers:
                    description: The issuers that routes may name, as Kind/name; "*" matches any run of characters.
                    items:
                      maxLength: 2048
                      minLength: 1
                      type: string
                    maxItems: 128
                    type: array
                  namespaces:
                    description: The namespaces that may use this class.
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          description: A requirement on one label.
                          properties:
                            key:
                              description: The label's key.
                              type: string
                            operator:
                              description: In, NotIn, Exists or DoesNotExist.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              description: The values for In and NotIn.
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .values
                            message: In and NotIn need values; Exists and DoesNotExist take none
                            rule: (self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) && size(self.values) > 0)
                        maxItems: 128
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: Labels that must all be present, with these values.
                        maxProperties: 128
                        type: object
                    type: object
                  patterns:
                    description: Whether paths and headers may be matched by Regex.
                    type: boolean
                  serviceTypes:
                    description: The Service types that may be asked for. Routes may lead to an ExternalName Service only if it is listed.
                    items:
                      enum:
                      - ClusterIP
                      - NodePort
                      - LoadBalancer
                      - ExternalName
                      type: string
                    type: array
                  sharedHosts:
                    description: Hosts that several namespaces may serve.
                    items:
                      description: A host that several namespaces may serve.
                      properties:
                        host:
                          description: The host.
                          maxLength: 253
                          not:
                            pattern: ^[0-9]+(\.[0-9]+){3}$
                          pattern: ^(\*|(\*\.)?[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*)$
                          type: string
                        namespaces:
                          description: The namespaces that may serve it.
                          items:
                            pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                            type: string
                          maxItems: 1024
                          minItems: 1
                          type: array
                      required:
                      - host
                      - namespaces
                      type: object
                    maxItems: 1024
                    type: array
                  skipDefaults:
                    description: Whether a route may go without the class's defaults, or override its guards.
                    type: boolean
                type: object
              defaults:
                description: Behaviour for every route, merged with its own by guard and by header name.
                properties:
                  access:
                    description: Guards. A route's own takes the place of the same guard here, and the others stay.
                    properties:
                      allowFrom:
                        description: Only these client addresses or CIDR ranges are let in.
                        items:
                          maxLength: 64
                          not:
                            pattern: ^[0:]*:[fF]{4}:([0-9]+(\.[0-9]+){3}|[0-9a-fA-F]+:[0-9a-fA-F]+)(/|$)
                          pattern: ^(((25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])\.){3}(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])(/(3[0-2]|[12]?[0-9]))?|((([0-9a-fA-F]{1,4}:){6}|::([0-9a-fA-F]{1,4}:){5}|(([0-9a-fA-F]{1,4}:){0}[0-9a-fA-F]{1,4})?::([0-9a-fA-F]{1,4}:){4}|(([0-9a-fA-F]{1,4}:){0,1}[0-9a-fA-F]{1,4})?::([0-9a-fA-F]{1,4}:){3}|(([0-9a-fA-F]{1,4}:){0,2}[0-9a-fA-F]{1,4})?::([0-9a-fA-F]{1,4}:){2}|(([0-9a-fA-F]{1,4}:){0,3}[0-9a-fA-F]{1,4})?::([0-9a-fA-F]{1,4}:){1}|(([0-9a-fA-F]{1,4}:){0,4}[0-9a-fA-F]{1,4})?::)(([0-9a-fA-F]{1,4}:){1}[0-9a-fA-F]{1,4}|((25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])\.){3}(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9]))|(([0-9a-fA-F]{1,4}:){0,5}[0-9a-fA-F]{1,4})?::[0-9a-fA-F]{1,4}|(([0-9a-fA-F]{1,4}:){0,6}[0-9a-fA-F]{1,4})?::)(/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))?)$
                          type: string
                        maxItems: 1024
                        type: array
                      basic:
                        description: A user name and password are asked for.
                        properties:
                          realm:
                            description: The words that a browser shows when it asks.
                            maxLength: 256
                            pattern: ^[ !#%&(-\[\]-_a-z|~]+$
                            type: string
                          secretName:
                            description: A Secret in the route's namespace with an htpasswd file.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - secretName
                        type: object
                      denyFrom:
                        description: These client addresses or CIDR ranges are refused.
                        items:
                          maxLength: 64
                          not:
                            pattern: ^[0:]*:[fF]{4}:([0-9]+(\.[0-9]+){3}|[0-9a-fA-F]+:[0-9a-fA-F]+)(/|$)
                          pattern: ^(((25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])\.){3}(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])(/(3[0-2]|[12]?[0-9]))?|((([0-9a-fA-F]{1,4}:){6}|::([0-9a-fA-F]{1,4}:){5}|(([0-9a-fA-F]{1,4}:){0}[0-9a-fA-F]{1,4})?::([0-9a-fA-F]{1,4}:){4}|(([0-9a-fA-F]{1,4}:){0,1}[0-9a-fA-F]{1,4})?::([0-9a-fA-F]{1,4}:){3}|(([0-9a-fA-F]{1,4}:){0,2}[0-9a-fA-F]{1,4})?::([0-9a-fA-F]{1,4}:){2}|(([0-9a-fA-F]{1,4}:){0,3}[0-9a-fA-F]{1,4})?::([0-9a-fA-F]{1,4}:){1}|(([0-9a-fA-F]{1,4}:){0,4}[0-9a-fA-F]{1,4})?::)(([0-9a-fA-F]{1,4}:){1}[0-9a-fA-F]{1,4}|((25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])\.){3}(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9]))|(([0-9a-fA-F]{1,4}:){0,5}[0-9a-fA-F]{1,4})?::[0-9a-fA-F]{1,4}|(([0-9a-fA-F]{1,4}:){0,6}[0-9a-fA-F]{1,4})?::)(/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))?)$
                          type: string
                        maxItems: 1024
                        type: array
                      external:
                        description: Another service decides on each request.
                        properties:
                          copyHeaders:
                            description: The headers of the answer that are copied to the request.
                            items:
                              maxLength: 256
                              pattern: ^[-A-Za-z0-9_.]{1,256}$
                              type: string
                            maxItems: 64
                            type: array
                          protocol:
                            description: How the service is asked on a Gateway. Absent, it is as with Gateway, and a move off ingress-nginx is held.
                            enum:
                            - Nginx
                            - Gateway
                            type: string
                          signInURL:
                            description: Where a client is redirected when the answer is 401.
                            maxLength: 2048
                            pattern: ^https?://[-A-Za-z0-9_.$]+(:[0-9]{1,5})?([/?$][-A-Za-z0-9/._~%:@+,=?&$]*)?$
                            type: string
                          url:
                            description: Gets each request's headers, and lets it in by answering 2xx.
                            maxLength: 2048
                            pattern: ^https?://[-A-Za-z0-9_.$]+(:[0-9]{1,5})?([/?$][-A-Za-z0-9/._~%:@+,=?&$]*)?$
                            type: string
                        required:
                        - url
                        type: object
                    type: object
                  cors:
                    description: CORS, for routes that give none.
                    properties:
                      credentials:
                        description: Whether they may send cookies and other credentials.
                        type: boolean
                      exposeHeaders:
                        description: The response headers that they may read.
                        items:
                          maxLength: 256
                          pattern: ^[-A-Za-z0-9_.*]+$
                          type: string
                        maxItems: 64
                        type: array
                      headers:
                        description: The request headers that they may send.
                        items:
                          maxLength: 256
                          pattern: ^[-A-Za-z0-9_.*]+$
                          type: string
                        maxItems: 64
                        type: array
                      maxAge:
                        description: How long a browser may keep the answer to a preflight request.
                        pattern: ^([0-9]{1,5}(h|m|s|ms)){1,4}$
                        type: string
                      methods:
                        description: The methods that they may use.
                        items:
                          maxLength: 16
                          pattern: ^([A-Z]+|\*)$
                          type: string
                        maxItems: 16
                        type: array
                      origins:
                        description: The origins, as in https://app.example.com or https://*.example.com; "*" is any.
                        items:
                          maxLength: 253
                          pattern: ^(\*|[a-z][-+.a-z0-9]*://(\*\.)?[-A-Za-z0-9.]+(:[0-9]{1,5})?)$
                          type: string
                        maxItems: 64
                        minItems: 1
                        type: array
                    required:
                    - origins
                    type: object
                  filters:
                    description: Filters that always run, before a route's own. Each must exist in the route's namespace.
                    items:
                      description: An object of the gateway's own in the route's namespace, attached as an ExtensionRef.
                      properties:
                        group:
                          description: Its API group, as in traefik.io.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        kind:
                          description: Its kind, as in Middleware.
                          maxLength: 63
                          pattern: ^[A-Za-z]([-A-Za-z0-9]*[A-Za-z0-9])?$
                          type: string
                        name:
                          description: Its name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - group
                      - kind
                      - name
                      type: object
                    maxItems: 8
                    type: array
                  headers:
                    description: Header edits. A route's own edit of a header takes the place of these for that header.
                    properties:
                      request:
                        description: Edits on the way to the backend.
                        properties:
                          add:
                            additionalProperties:
                              maxLength: 4096
                              pattern: ^[!-~]([ -~]*[!-~])?$
                              type: string
                            description: Headers to add beside any of the same name. At most 16.
                            maxProperties: 16
                            type: object
                            x-kubernetes-validations:
                            - message: each key must be a header name of letters, digits and -_.
                              rule: self.all(k, k.matches('^[-A-Za-z0-9_.]{1,256}$'))
                          remove:
                            description: The names of headers to remove. At most 16.
                            items:
                              maxLength: 256
                              pattern: ^[-A-Za-z0-9_.*]+$
                              type: string
                            maxItems: 16
                            type: array
                          set:
                            additionalProperties:
                              maxLength: 4096
                              pattern: ^[!-~]([ -~]*[!-~])?$
                              type: string
                            description: Headers to set, replacing any of the same name. At most 16.
                            maxProperties: 16
                            type: object
                            x-kubernetes-validations:
                            - message: each key must be a header name of letters, digits and -_.
                              rule: self.all(k, k.matches('^[-A-Za-z0-9_.]{1,256}$'))
                        type: object
                      response:
                        description: Edits on the way to the client.
                        properties:
                          add:
                            additionalProperties:
                              maxLength: 4096
                              pattern: ^[!-~]([ -~]*[!-~])?$
                              type: string
                            description: Headers to add beside any of the same name. At most 16.
                            maxProperties: 16
                            type: object
                            x-kubernetes-validations:
                            - message: each key must be a header name of letters, digits and -_.
                              rule: self.all(k, k.matches('^[-A-Za-z0-9_.]{1,256}$'))
                          remove:
                            description: The names of headers to remove. At most 16.
                            items:
                              maxLength: 256
                              pattern: ^[-A-Za-z0-9_.*]+$
                              type: string
                            maxItems: 16
                            type: array
                          set:
                            additionalProperties:
                              maxLength: 4096
                              pattern: ^[!-~]([ -~]*[!-~])?$
                              type: string
                            description: Headers to set, replacing any of the same name. At most 16.
                            maxProperties: 16
                            type: object
                            x-kubernetes-validations:
                            - message: each key must be a header name of letters, digits and -_.
                              rule: self.all(k, k.matches('^[-A-Za-z0-9_.]{1,256}$'))
                        type: object
                    type: object
                  maxBodySize:
                    description: The largest request body, for routes that give none.
                    maximum: 9999999999.0
                    minimum: 0.0
                    nullable: true
                    pattern: ^([0-9]{1,10}|[0-9]{1,7}(Ki|Mi|k|M)|[0-9]{1,4}(Gi|G))$
                    x-kubernetes-int-or-string: true
                  rateLimit:
                    description: A rate limit, for routes that give none.
                    properties:
                      burst:
                        description: The requests that may come at once.
                        format: int32
                        maximum: 10000000.0
                        minimum: 1.0
                        type: integer
                      connections:
                        description: The requests that may be under way at one time.
                        format: int32
                        maximum: 1000000.0
                        minimum: 1.0
                        type: integer
                      per:
                        description: The period. Defaults to 1s.
                        pattern: ^([0-9]{1,5}(h|m|s|ms)){1,4}$
                        type: string
                      requests:
                        description: The requests allowed in each period.
                        format: int32
                        maximum: 1000000.0
                        minimum: 1.0
                        type: integer
                    type: object
                    x-kubernetes-validations:
                    - message: give requests, or connections alone
                      rule: has(self.requests) || (has(self.connections) && !has(self.per) && !has(self.burst))
                  sticky:
                    description: Sticky sessions, for routes that give none.
                    properties:
                      cookie:
                        description: The cookie's name.
                        maxLength: 128
                        pattern: ^[-A-Za-z0-9_.]+$
                        type: string
                      maxAge:
                        description: How long it lasts. Without it, until the browser closes.
                        pattern: ^([0-9]{1,5}(h|m|s|ms)){1,4}$
                        type: string
                    required:
                    - cookie
                    type: object
                  timeout:
                    description: The timeout, for routes that give none.
                    pattern: ^([0-9]{1,5}(h|m|s|ms)){1,4}$
                    type: string
                type: object
              follow:
                description: Give each matching Ingress a twin, and keep that in step. The Ingress stays its owner's.
                properties:
                  configMap:
                    description: The controller's ConfigMap, as namespace/name. Defaults to the one that has its labels.
                    maxLength: 317
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?/[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                  ingressClassNames:
                    description: |-
                      The classes of one ingress-nginx. An Ingress matches by ingressClassName, else by the class annotation, and
                      with neither if one of these is the default IngressClass.
                    items:
                      maxLength: 253
                      minLength: 1
                      type: string
                    maxItems: 32
                    minItems: 1
                    type: array
                  namespaces:
                    description: The namespaces whose Ingresses are followed. Defaults to all.
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          description: A requirement on one label.
                          properties:
                            key:
                              description: The label's key.
                              type: string
                            operator:
                              description: In, NotIn, Exists or DoesNotExist.
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              description: The values for In and NotIn.
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .values
                            message: In and NotIn need values; Exists and DoesNotExist take none
                            rule: (self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) && size(self.values) > 0)
                        maxItems: 128
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: Labels that must all be present, with these values.
                        maxProperties: 128
                        type: object
                    type: object
                  publishAddress:
                    description: |-
                      Write the Gateway's address into an Ingress's status, once all its hosts may move. First give ingress-nginx
                      --update-status=false.
                    type: boolean
                required:
                - ingressClassNames
                type: object
              gateway:
                description: The Gateway that Gateway API routes attach to.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations for every HTTPRoute and GRPCRoute. They hold a move until the new API has an entry too.
                    maxProperties: 128
                    type: object
                    x-kubernetes-validations:
                    - message: each key must be a name of up to 63 characters, with an optional DNS prefix and slash
                      rule: self.all(k, k.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                  clientAddress:
                    description: Preserved says that the gateway sees each client's own address. An address list that needs it holds until then.
                    enum:
                    - Preserved
                    type: string
                  httpListener:
                    description: The listener for plain HTTP. A redirect to HTTPS needs it.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  httpsListener:
                    description: The listener for HTTPS with the Gateway's own certificate.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  httpsPort:
                    description: The port of the listeners for a route's own certificate. Defaults to that of the Gateway's HTTPS listener.
                    format: int32
                    maximum: 65535.0
                    minimum: 1.0
                    type: integer
                  implementation:
                    description: Standard, Traefik or EnvoyGateway. Defaults to what the GatewayClass's controllerName says, else Standard.
                    enum:
                    - Standard
                    - Traefik
                    - EnvoyGateway
                    type: string
                  name:
                    description: The Gateway's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  namespace:
                    description: The Gateway's namespace. Defaults to the Exposure's.
                    pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              hostTemplate:
                description: The host of routes that give none, with {name} and {namespace} standing for the Exposure's.
                maxLength: 253
                pattern: ^(\*\.)?([-a-z0-9.]|\{name\}|\{namespace\})+$
                type: string
              ingress:
                description: Settings for Ingresses.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations for every Ingress. They hold a move until the new API has an entry too.
                    maxProperties: 128
                    type: object
                    x-kubernetes-validations:
                    - message: each key must be a name of up to 63 characters, with an optional DNS prefix and slash
                      rule: self.all(k, k.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                  className:
                    description: The IngressClass. Defaults to the cluster's default.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  dialect:
                    description: Nginx lets rewrite, timeout, protocol and tls.http become ingress-nginx annotations.
                    enum:
                    - Nginx
                    type: string
                  settings:
                    additionalProperties:
                      type: string
                    description: |-
                      What the controller's ConfigMap does by itself. It is never written. With it, even empty, no ConfigMap
                      has to be found. The guards in one that is found add to these.
                    maxProperties: 256
                    type: object
                    x-kubernetes-validations:
                    - message: each key must be a key of a ConfigMap
                      rule: self.all(k, k.matches('^[-A-Za-z0-9_.]{1,253}$'))
                type: object
              issuer:
                description: Who signs the certificates for hosts. Defaults to the built-in CA.
                properties:
                  certManager:
                    description: A cert-manager issuer.
                    properties:
                      group:
                        description: The API group of an external issuer.
                        type: string
                      kind:
                        description: Issuer or ClusterIssuer, or an external issuer's kind. cert-manager defaults it to Issuer.
                        type: string
                      name:
                        description: The issuer's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - name
                    type: object
                  gardener:
                    description: An issuer of Gardener's cert-management.
                    properties:
                      name:
                        description: The issuer's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                      namespace:
                        description: The issuer's namespace.
                        pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                        type: string
                    required:
                    - name
                    type: object
                type: object
                x-kubernetes-validations:
                - message: give certManager or gardener, not both
                  rule: "!(has(self.certManager) && has(self.gardener))"
              istio:
                description: The Istio gateways that VirtualServices attach to.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations for every VirtualService. They hold a move until the new API has an entry too.
                    maxProperties: 128
                    type: object
                    x-kubernetes-validations:
                    - message: each key must be a name of up to 63 characters, with an optional DNS prefix and slash
                      rule: self.all(k, k.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                  gateways:
                    description: Istio Gateways, each as namespace/name.
                    items:
                      maxLength: 317
                      minLength: 1
                      type: string
                    maxItems: 32
                    minItems: 1
                    type: array
                required:
                - gateways
                type: object
              openshift:
                description: Settings for OpenShift Routes.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations for every Route. They hold a move until the new API has an entry too.
                    maxProperties: 128
                    type: object
                    x-kubernetes-validations:
                    - message: each key must be a name of up to 63 characters, with an optional DNS prefix and slash
                      rule: self.all(k, k.matches('^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                type: object
              retire:
                description: When to remove a route's objects in an API that it has left. Without it they are kept up to date.
                properties:
                  after:
                    description: |-
                      How long the new route must have been accepted, counted from the later of its acceptance and this
                      request. Defaults to 1h.
                    pattern: ^([0-9]{1,5}(h|m|s|ms)){1,4}$
                    type: string
                  from:
                    description: The APIs whose replaced routes may be removed.
                    items:
                      description: An API that routes can be made in.
                      enum:
                      - Ingress
                      - Gateway
                      - Istio
                      - OpenShift
                      type: string
                    maxItems: 16
                    type: array
                type: object
              sharedCertificate:
                description: The gateway's own certificate covers the hosts, so Gateway API and Istio routes bring none.
                type: boolean
              via:
                description: |-
                  The route API. Auto (the default) takes the first of Gateway, Istio and OpenShift that this class
                  has a section for, the cluster serves and can express the route; else Ingress.
                enum:
                - Auto
                - Ingress
                - Gateway
                - Istio
                - OpenShift
                type: string
              waive:
                description: Annotations and keys of ingress.settings that hold no route's move. A guard needs its exact key.
                items:
                  maxLength: 317
                  pattern: ^[-A-Za-z0-9_./*]+$
                  type: string
                maxItems: 128
                type: array
            type: object
          status:
            description: What Portico has learnt for an ExposureClass. It is stored as the class's `status`.
            nullable: true
            properties:
              follow:
                description: What is known of the followed controller. It outlasts ingress-nginx.
                properties:
                  configMap:
                    description: The ConfigMap that was read, as namespace/name.
                    type: string
                  copy:
                    description: The ConfigMap that has a copy of their values, as namespace/name. It belongs in a backup.
                    type: string
                  ingressClassNames:
                    description: The classes that this describes.
                    items:
                      type: string
                    type: array
                  isDefault:
                    description: Whether one of them is, or last was, the default IngressClass.
                    type: boolean
                  isGone:
                    description: Whether that ConfigMap is no longer there, and so nor is ingress-nginx.
                    type: boolean
                  keys:
                    description: Its keys that bear on a move, as last read.
                    items:
                      type: string
                    type: array
                  message:
                    description: Why no Ingress gets a twin, and the remedy.
                    type: string
                  settings:
                    additionalProperties:
                      type: string
                    description: Their values, until there is that copy.
                    type: object
                type: object
            type: object
        required:
        - spec
        title: ExposureClass
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: moves.portico.dev
spec:
  group: portico.dev
  names:
    categories:
    - portico
    kind: Move
    plural: moves
    singular: move
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.host
      name: Host
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.published
      name: Published
      type: boolean
    - jsonPath: .status.holds[0].reason
      name: Reason
      type: string
    - jsonPath: .status.holds[0].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A Move says whether a host's DNS may move to the Gateway, and what is in the way. Portico writes it.
        properties:
          status:
            description: Where one host stands, as one namespace that serves it may see that.
            nullable: true
            properties:
              borrowsNothing:
                default: false
                description: Whether it moved without another namespace's wildcard certificate. If so, it ignores such certificates from then on.
                type: boolean
              classes:
                default: []
                description: The classes that it was judged under.
                items:
                  description: An ExposureClass, as it was when the host was judged.
                  properties:
                    guarded:
                      description: Whether its controller guarded every host. While its settings are unknown, a closed twin then stays so.
                      type: boolean
                    name:
                      description: Its name.
                      type: string
                    seen:
                      default: ""
                      description: A digest of its spec.
                      type: string
                    waive:
                      description: What it waived. A twin that outlasts the class is not closed for these.
                      items:
                        type: string
                      type: array
                  required:
                  - name
                  type: object
                type: array
              differences:
                default: []
                description: The harmless differences that apply here.
                items:
                  type: string
                type: array
              digest:
                default: ""
                description: Of the Gateway's uid, the host's guards, and what needs verifying.
                type: string
              granted:
                default: false
                description: Whether the host is this namespace's.
                type: boolean
              guards:
                default: []
                description: A digest of each Ingress's guards. A twin that cannot be compared closes when there is a new one.
                items:
                  type: string
                type: array
              holds:
                default: []
                description: What someone must change.
                items:
                  description: One thing that is in a host's way.
                  properties:
                    key:
                      description: The annotation, the setting or the field at fault.
                      type: string
                    message:
                      description: The cause, in words.
                      type: string
                    namespace:
                      description: That object's namespace, if it is not the Move's.
                      type: string
                    object:
                      description: The object at fault, as KIND/NAME.
                      type: string
                    reason:
                      description: |-
                        The kind of cause.
                        - Uncarried: The Gateway cannot do what an annotation, a setting or a path does.
                        - Dropped: ingress-nginx serves nothing of an Ingress.
                        - Differs: A request gets another answer at the Gateway.
                        - Opened: Another route serves a request that a guard refuses.
                        - Closed: A twin refuses requests for the sake of a guard that has no twin.
                        - Missing: A Service, a port, a Secret or a filter is missing or cannot be used.
                        - TooLarge: It is beyond a limit.
                        - NotAllowed: The class forbids it.
                        - HostConflict: The host is another namespace's.
                        - NotFollowed: An Ingress is no longer followed, so its twin stays as it is.
                        - NoTwin: A route on the host has no twin.
                        - Listener: The Gateway, or its listener or certificate for the host, is missing or wrong.
                        - Rejected: The server or the Gateway refused an object.
                        - Pending: It needs only time.
                        - Unread: Portico cannot read it.
                      enum:
                      - Uncarried
                      - Dropped
                      - Differs
                      - Opened
                      - Closed
                      - Missing
                      - TooLarge
                      - NotAllowed
                      - HostConflict
                      - NotFollowed
                      - NoTwin
                      - Listener
                      - Rejected
                      - Pending
                      - Unread
                      type: string
                    remedy:
                      description: What to do.
                      type: string
                    request:
                      description: A request that shows it, as in "GET /admin".
                      type: string
                    value:
                      description: The start of its value, if it is from the Move's namespace.
                      type: string
                  required:
                  - message
                  - reason
                  type: object
                type: array
              host:
                default: ""
                description: The host, a wildcard, or * for any host.
                type: string
              newAddresses:
                default: []
                description: Where its twins are served.
                items:
                  type: string
                type: array
              oldAddresses:
                default: []
                description: Where its Ingresses are served.
                items:
                  type: string
                type: array
              pending:
                default: []
                description: What it waits for.
                items:
                  description: One thing that is in a host's way.
                  properties:
                    key:
                      description: The annotation, the setting or the field at fault.
                      type: string
                    message:
                      description: The cause, in words.
                      type: string
                    namespace:
                      description: That object's namespace, if it is not the Move's.
                      type: string
                    object:
                      description: The object at fault, as KIND/NAME.
                      type: string
                    reason:
                      description: |-
                        The kind of cause.
                        - Uncarried: The Gateway cannot do what an annotation, a setting or a path does.
                        - Dropped: ingress-nginx serves nothing of an Ingress.
                        - Differs: A request gets another answer at the Gateway.
                        - Opened: Another route serves a request that a guard refuses.
                        - Closed: A twin refuses requests for the sake of a guard that has no twin.
                        - Missing: A Service, a port, a Secret or a filter is missing or cannot be used.
                        - TooLarge: It is beyond a limit.
                        - NotAllowed: The class forbids it.
                        - HostConflict: The host is another namespace's.
                        - NotFollowed: An Ingress is no longer followed, so its twin stays as it is.
                        - NoTwin: A route on the host has no twin.
                        - Listener: The Gateway, or its listener or certificate for the host, is missing or wrong.
                        - Rejected: The server or the Gateway refused an object.
                        - Pending: It needs only time.
                        - Unread: Portico cannot read it.
                      enum:
                      - Uncarried
                      - Dropped
                      - Differs
                      - Opened
                      - Closed
                      - Missing
                      - TooLarge
                      - NotAllowed
                      - HostConflict
                      - NotFollowed
                      - NoTwin
                      - Listener
                      - Rejected
                      - Pending
                      - Unread
                      type: string
                    remedy:
                      description: What to do.
                      type: string
                    request:
                      description: A request that shows it, as in "GET /admin".
                      type: string
                    value:
                      description: The start of its value, if it is from the Move's namespace.
                      type: string
                  required:
                  - message
                  - reason
                  type: object
                type: array
              phase:
                default: Pending
                description: DNS may move only while this is Ready.
                enum:
                - Held
                - Pending
                - Unverified
                - Ready
                type: string
              published:
                default: false
                description: Whether its Ingresses have been given the Gateway's address.
                type: boolean
              routes:
                default: []
                description: What this namespace has on the host.
                items:
                  description: An Ingress or an Exposure on the host.
                  properties:
                    followed:
                      description: Whether it is an Ingress that has, or is to have, a twin.
                      type: boolean
                    kind:
                      description: Ingress or Exposure.
                      type: string
                    name:
                      description: Its name.
                      type: string
                    published:
                      description: Whether it has been given the Gateway's address, and so follows that whatever holds it.
                      type: boolean
                    seen:
                      default: ""
                      description: A digest of its contents, as they were judged.
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                type: array
              started:
                default: false
                description: Whether it has had a twin. From then on its twins follow, whatever holds it.
                type: boolean
              unverified:
                default: []
                description: What it rests on that Portico cannot read, until `portico verify` has passed.
                items:
                  description: One thing that is in a host's way.
                  properties:
                    key:
                      description: The annotation, the setting or the field at fault.
                      type: string
                    message:
                      description: The cause, in words.
                      type: string
                    namespace:
                      description: That object's namespace, if it is not the Move's.
                      type: string
                    object:
                      description: The object at fault, as KIND/NAME.
                      type: string
                    reason:
                      description: |-
                        The kind of cause.
                        - Uncarried: The Gateway cannot do what an annotation, a setting or a path does.
                        - Dropped: ingress-nginx serves nothing of an Ingress.
                        - Differs: A request gets another answer at the Gateway.
                        - Opened: Another route serves a request that a guard refuses.
                        - Closed: A twin refuses requests for the sake of a guard that has no twin.
                        - Missing: A Service, a port, a Secret or a filter is missing or cannot be used.
                        - TooLarge: It is beyond a limit.
                        - NotAllowed: The class forbids it.
                        - HostConflict: The host is another namespace's.
                        - NotFollowed: An Ingress is no longer followed, so its twin stays as it is.
                        - NoTwin: A route on the host has no twin.
                        - Listener: The Gateway, or its listener or certificate for the host, is missing or wrong.
                        - Rejected: The server or the Gateway refused an object.
                        - Pending: It needs only time.
                        - Unread: Portico cannot read it.
                      enum:
                      - Uncarried
                      - Dropped
                      - Differs
                      - Opened
                      - Closed
                      - Missing
                      - TooLarge
                      - NotAllowed
                      - HostConflict
                      - NotFollowed
                      - NoTwin
                      - Listener
                      - Rejected
                      - Pending
                      - Unread
                      type: string
                    remedy:
                      description: What to do.
                      type: string
                    request:
                      description: A request that shows it, as in "GET /admin".
                      type: string
                    value:
                      description: The start of its value, if it is from the Move's namespace.
                      type: string
                  required:
                  - message
                  - reason
                  type: object
                type: array
              vacated:
                description: When its last Ingress went. The host stays this namespace's for an hour from then.
                format: date-time
                type: string
            type: object
        title: Move
        type: object
    served: true
    storage: true
