# The schemas of the kinds that are never stored. `apiVersion`, `kind` and `metadata` are added to each,
# and an ImageStreamTag's `tag`, `conditions` and `lookupPolicy` come from the ImageStream's CRD.
ImageStreamTag:
  description: One tag of an ImageStream, named STREAM:TAG. Writing it sets the stream's spec tag.
  properties:
    generation: {type: integer, format: int64, description: The stream's generation that the image answers.}
    image: &image
      type: object
      description: The image. A list leaves out its layers and configuration.
      x-kubernetes-preserve-unknown-fields: true
      properties:
        dockerImageReference: {type: string, description: "The reference to pull, by digest."}
ImageStreamImage:
  description: An image in a stream's history, named STREAM@DIGEST. It can only be read.
  properties:
    image: *image
ImageStreamImport:
  description: A request to import images into the stream of the same name. It can only be created.
  properties:
    spec:
      type: object
      description: What to import.
      properties:
        import: {type: boolean, description: Without it the images are only looked up.}
        repository:
          type: object
          description: A repository whose tags are imported.
          properties: &wanted
            from:
              type: object
              description: The source.
              x-kubernetes-preserve-unknown-fields: true
              properties:
                kind: {type: string, description: DockerImage.}
                name: {type: string, description: An image reference.}
            importPolicy: {type: object, x-kubernetes-preserve-unknown-fields: true, description: As in a spec tag.}
            referencePolicy: {type: object, x-kubernetes-preserve-unknown-fields: true, description: As in a spec tag.}
            includeManifest: {type: boolean, description: Unused.}
        images:
          type: array
          description: Single images.
          items:
            type: object
            properties:
              <<: *wanted
              to:
                type: object
                description: The tag to set. Defaults to the source's tag.
                properties:
                  name: {type: string, description: The tag's name.}
    status:
      type: object
      description: The outcome for each image, and the stream afterwards.
      x-kubernetes-preserve-unknown-fields: true
DeploymentRequest:
  description: A request for a rollout, as `oc rollout latest` sends it.
  properties:
    name: {type: string, description: The DeploymentConfig.}
    latest: {type: boolean, description: Resolve every image trigger first.}
    force: {type: boolean, description: Without it nothing starts.}
    excludeTriggers: {type: array, items: {type: string}, description: Types of trigger not to resolve.}
DeploymentConfigRollback:
  description: A request for the DeploymentConfig as it was at a revision. It stores nothing.
  properties:
    name: {type: string, description: The DeploymentConfig.}
    updatedAnnotations: {type: object, additionalProperties: {type: string}, description: Annotations to add.}
    spec:
      type: object
      description: What to restore.
      properties:
        revision: {type: integer, format: int64, description: The revision. Defaults to the last good one.}
        from: {type: object, x-kubernetes-preserve-unknown-fields: true, description: The revision's RC.}
        includeTemplate: {type: boolean, description: Restore the pod template.}
        includeTriggers: {type: boolean, description: Restore the triggers.}
        includeStrategy: {type: boolean, description: Restore the strategy.}
        includeReplicationMeta: {type: boolean, description: Restore the replicas and the selector.}
DeploymentLog:
  description: The log of a rollout or of one of its pods, as plain text.
  properties: {}
