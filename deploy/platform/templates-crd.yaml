apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: templates.template.openshift.io
  labels:
    app.kubernetes.io/part-of: rollkeeper
spec:
  group: template.openshift.io
  scope: Namespaced
  names: {kind: Template, listKind: TemplateList, plural: templates, singular: template}
  conversion:
    strategy: None
  versions:
    - name: v1
      served: true
      storage: true
      schema: &schema
        openAPIV3Schema:
          type: object
          description: Objects with parameters, for `oc process` and `oc new-app`.
          properties:
            apiVersion: {type: string, description: The API group and version.}
            kind: {type: string, description: Always Template.}
            metadata: {type: object}
            message: {type: string, description: Shown by `oc new-app`. It may refer to parameters.}
            labels:
              type: object
              description: Labels for every object.
              additionalProperties: {type: string}
            objects:
              type: array
              description: "The objects. ${NAME} stands for a parameter as text, and ${{NAME}} as JSON."
              items: {type: object, x-kubernetes-preserve-unknown-fields: true}
            parameters:
              type: array
              description: The values that the objects refer to.
              items:
                type: object
                required: [name]
                properties:
                  name: {type: string, pattern: "^[A-Za-z0-9_]+$", description: "Letters, digits and '_'."}
                  displayName: {type: string, description: A name for people.}
                  description: {type: string, description: What it is for.}
                  value: {type: string, description: The default.}
                  generate: {type: string, description: "`expression` makes a random value if none is given."}
                  from: {type: string, description: "The expression, such as [a-z0-9]{12}."}
                  required: {type: boolean, description: Processing fails if it stays empty.}
    # The gateway takes v1 over, and stores through this version.
    - name: direct
      served: true
      storage: false
      schema: *schema
