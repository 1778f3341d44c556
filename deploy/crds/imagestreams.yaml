apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: imagestreams.image.openshift.io
  labels:
    app.kubernetes.io/part-of: rollkeeper
spec:
  group: image.openshift.io
  scope: Namespaced
  names:
    kind: ImageStream
    listKind: ImageStreamList
    plural: imagestreams
    singular: imagestream
    shortNames: [is]
    categories: [all]
  conversion:
    strategy: None
  versions:
    - name: v1
      served: true
      storage: true
      subresources: &subresources
        status: {}
      additionalPrinterColumns: &columns
        - {name: Image Repository, type: string, jsonPath: .status.dockerImageRepository}
        - {name: Tags, type: string, jsonPath: .status.tagNames}
        - {name: Updated, type: date, jsonPath: .status.updated}
      schema: &schema
        openAPIV3Schema:
          type: object
          description: Named tags that point at images by digest. Triggers follow them.
          properties:
            apiVersion: {type: string, description: The API group and version.}
            kind: {type: string, description: Always ImageStream.}
            metadata: {type: object}
            spec:
              type: object
              description: Where the tags come from. Tags pushed to the cluster registry need no entry.
              properties:
                lookupPolicy:
                  type: object
                  description: What short image names mean. Triggers ignore it.
                  properties:
                    local: {type: boolean, description: "In DeploymentConfigs, and in what rollkeeper apply writes, they mean this stream's tags."}
                dockerImageRepository:
                  type: string
                  description: A repository, with no tag or digest, whose tags are imported.
                tags:
                  type: array
                  description: Tags and their sources.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {type: string, description: The tag's name.}
                      annotations:
                        type: object
                        additionalProperties: {type: string}
                        description: Shown as the ImageStreamTag's annotations. With rollkeeper.io/semver, or rollkeeper.io/tag-pattern and rollkeeper.io/tag-order, the tag follows the best tag of the repository in from.
                      from:
                        type: object
                        description: The tag's source.
                        properties:
                          kind: {type: string, description: "DockerImage, ImageStreamTag or ImageStreamImage."}
                          name: {type: string, description: "An image reference, [stream:]tag or [stream@]digest."}
                          namespace: {type: string, description: The source stream's namespace. Defaults to this one.}
                          apiVersion: {type: string, description: Unused.}
                          fieldPath: {type: string, description: Unused.}
                          resourceVersion: {type: string, description: Unused.}
                          uid: {type: string, description: Unused.}
                      reference:
                        type: boolean
                        description: Record the source as written, without asking its registry.
                      generation:
                        type: integer
                        format: int64
                        description: The stream's generation when the source last changed. 0 asks for a new import.
                      importPolicy:
                        type: object
                        description: How a DockerImage source is imported.
                        properties:
                          insecure: {type: boolean, description: Allow plain HTTP and unverified certificates.}
                          scheduled: {type: boolean, description: Poll the registry for a new digest.}
                          importMode: {type: string, description: Legacy or PreserveOriginal. Both pin a multi-platform index.}
                      referencePolicy:
                        type: object
                        description: Which registry the injected reference names.
                        properties:
                          type: {type: string, description: Source or Local. Both name the source's registry.}
            status:
              type: object
              description: The image behind each tag.
              # Helm and Flux take an object with no observedGeneration to be ready.
              default: {observedGeneration: 0}
              properties:
                dockerImageRepository: {type: string, description: This stream's repository in the cluster registry.}
                publicDockerImageRepository: {type: string, description: The same under the registry's public name.}
                tags:
                  type: array
                  description: Each tag's history, sorted by tag.
                  items:
                    type: object
                    properties:
                      tag: {type: string, description: The tag's name.}
                      items:
                        type: array
                        description: The images that the tag has pointed at, newest first.
                        items:
                          type: object
                          properties:
                            created: {type: string, format: date-time, description: When the tag moved here.}
                            dockerImageReference: {type: string, description: The reference to pull.}
                            image: {type: string, description: The digest.}
                            generation: {type: integer, format: int64, description: The spec generation that this answers.}
                            chosenTag: {type: string, description: The registry's tag that a tag rule picked.}
                      conditions: &conditions
                        type: array
                        description: Why the last import failed, if it did.
                        items:
                          type: object
                          properties:
                            type: {type: string, description: ImportSuccess.}
                            status: {type: string, description: "True, False or Unknown."}
                            reason: {type: string, description: "The cause, as one word for programs."}
                            message: {type: string, description: "The cause, for people."}
                            generation: {type: integer, format: int64, description: The spec generation that this answers.}
                            lastTransitionTime: {type: string, format: date-time, description: When the status last changed.}
                conditions:
                  <<: *conditions
                  description: Why spec.dockerImageRepository or the import interval cannot be used.
                tagNames: {type: string, description: "The tags that moved last, for kubectl's table."}
                updated: {type: string, format: date-time, description: When any tag last moved.}
                observedGeneration:
                  type: integer
                  format: int64
                  description: The newest generation whose every spec tag has an image or a condition.
                observedTags:
                  type: array
                  description: What the importer last saw for each tag. A tag moves only when this changes.
                  items:
                    type: object
                    properties:
                      tag: {type: string, description: The tag's name.}
                      source: {type: string, description: The spec tag's source when it was last acted on.}
                      generation: {type: integer, format: int64, description: The generation at that time.}
                      imported: {type: string, description: The reference last taken from that source.}
                      pushed: {type: string, description: The digest last seen in the cluster registry.}
                      baseline: {type: string, description: Which writing of the spec tag pushed is up to date for.}
                      chosenTag: {type: string, description: The registry's tag below which the tag's rule does not go.}
                observedRepository:
                  type: object
                  description: The last listing of spec.dockerImageRepository.
                  properties:
                    name: {type: string, description: The repository.}
                    tags: {type: array, items: {type: string}, description: The tags chosen for import.}
    # The gateway takes v1 over. The controller uses this version, so imports never depend on it.
    - name: direct
      served: true
      storage: false
      subresources: *subresources
      additionalPrinterColumns: *columns
      schema: *schema
