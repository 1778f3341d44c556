apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: routes.route.openshift.io
  labels:
    app.kubernetes.io/part-of: rollkeeper
spec:
  group: route.openshift.io
  scope: Namespaced
  names: {kind: Route, listKind: RouteList, plural: routes, singular: route, categories: [all]}
  conversion:
    strategy: None
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      selectableFields: &selectable
        - {jsonPath: .spec.host}
        - {jsonPath: .spec.path}
        - {jsonPath: .spec.to.name}
      # The gateway has OpenShift's columns. These are for when it is away.
      additionalPrinterColumns: &columns
        - {name: Host, type: string, jsonPath: ".status.ingress[0].host"}
        - {name: Path, type: string, jsonPath: .spec.path}
        - {name: Service, type: string, jsonPath: .spec.to.name}
        - {name: Admitted, type: string, jsonPath: ".status.ingress[0].conditions[0].status"}
      schema: &schema
        openAPIV3Schema:
          type: object
          description: Sends the requests for a host, or for a path of it, to Services.
          required: [spec]
          properties:
            apiVersion: {type: string, description: The API group and version.}
            kind: {type: string, description: Always Route.}
            metadata: {type: object}
            spec:
              type: object
              description: Which requests go where.
              required: [to]
              properties:
                host: {type: string, description: "A DNS name. Default: NAME-NAMESPACE under the cluster's domain."}
                subdomain: {type: string, description: "Without a host, the part before the cluster's domain."}
                path: {type: string, description: A prefix of whole segments. The longest match wins.}
                wildcardPolicy: {type: string, default: None, description: Subdomain is stored but not served.}
                to: &backend
                  type: object
                  description: A Service in the Route's namespace.
                  required: [name]
                  properties:
                    kind: {type: string, default: Service, description: Always Service.}
                    name: {type: string, description: The Service's name.}
                    weight:
                      {type: integer, format: int32, default: 100, description: "Its share of requests, 0 to 256."}
                alternateBackends:
                  type: array
                  description: Up to three more Services.
                  items: *backend
                port:
                  type: object
                  description: "Default: the Service's first TCP port."
                  properties:
                    targetPort:
                      x-kubernetes-int-or-string: true
                      description: The name of a Service's port, or the number of the pod's port.
                tls:
                  type: object
                  description: Without it, the Route is plain HTTP.
                  properties:
                    termination: {type: string, description: "edge, passthrough or reencrypt."}
                    insecureEdgeTerminationPolicy:
                      {type: string, description: "What becomes of plain HTTP: None, Allow or Redirect."}
                    certificate: {type: string, description: "The host's certificate, as PEM."}
                    key: {type: string, description: Its key. Whoever may read the Route can read it.}
                    caCertificate: {type: string, description: The rest of the certificate's chain.}
                    destinationCACertificate: {type: string, description: "For reencrypt, the pods' CA."}
                    externalCertificate:
                      type: object
                      description: A kubernetes.io/tls Secret, in place of certificate and key.
                      properties:
                        name: {type: string, description: The Secret's name.}
                httpHeaders:
                  type: object
                  description: Changes to headers.
                  properties:
                    actions:
                      type: object
                      description: Those for requests and those for answers.
                      properties:
                        request: &actions
                          type: array
                          description: Up to 20 actions, one for each header.
                          items:
                            type: object
                            properties:
                              name: {type: string, description: The header.}
                              action:
                                type: object
                                description: What is done to it.
                                properties:
                                  type: {type: string, description: Set or Delete.}
                                  set:
                                    type: object
                                    description: Only with Set.
                                    properties:
                                      value: {type: string, description: A fixed text.}
                        response: *actions
            status:
              type: object
              description: Whether the Route is served.
              properties:
                ingress:
                  type: array
                  description: One entry for each router.
                  items:
                    type: object
                    properties:
                      host: {type: string, description: The host that it asks for.}
                      routerName: {type: string, description: Who wrote this entry.}
                      routerCanonicalHostname: {type: string, description: The router's own host.}
                      wildcardPolicy: {type: string, description: As in the spec.}
                      observedGeneration: {type: integer, format: int64, description: The spec that was judged.}
                      conditions:
                        type: array
                        description: The condition Admitted.
                        items:
                          type: object
                          properties:
                            type: {type: string, description: Admitted.}
                            status: {type: string, description: "True, False or Unknown."}
                            reason: {type: string, description: "The cause, in one word."}
                            message: {type: string, description: "The cause and the fix, or what is lost."}
                            lastTransitionTime: {type: string, format: date-time, description: Since when.}
    # The gateway takes v1 over, and stores through this version.
    - name: direct
      served: true
      storage: false
      subresources: {status: {}}
      selectableFields: *selectable
      additionalPrinterColumns: *columns
      schema: *schema
