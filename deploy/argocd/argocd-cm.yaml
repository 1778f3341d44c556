# A patch for Argo CD's ConfigMap argocd-cm. See docs/gitops.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.apps.openshift.io_DeploymentConfig: |
    local status = obj.status or {}
    if (status.observedGeneration or 0) < (obj.metadata.generation or 1) then
      return {status = "Progressing", message = "Waiting for Rollkeeper to see the change"}
    end
    local held = {AwaitingApproval = true, TimedHold = true, DeploymentConfigPaused = true, NotRolledOut = true}
    for _, condition in ipairs(status.conditions or {}) do
      if condition.status == "True" and condition.type == "Stalled" then
        return {status = "Degraded", message = condition.message}
      end
      if condition.status == "True" and condition.type == "Reconciling" then
        return {status = held[condition.reason] and "Suspended" or "Progressing", message = condition.message}
      end
    end
    if obj.spec.paused then
      return {status = "Suspended", message = "The DeploymentConfig is paused"}
    end
    return {status = "Healthy"}

  # A failed import shows on the DeploymentConfigs that follow the tag.
  resource.customizations.health.image.openshift.io_ImageStream: |
    local status = obj.status or {}
    if (status.observedGeneration or 0) < (obj.metadata.generation or 1) then
      return {status = "Progressing", message = "Waiting for Rollkeeper to import the tags"}
    end
    return {status = "Healthy"}

  # Only the images that an automatic trigger sets. A change of any other image in Git is a difference.
  resource.customizations.ignoreDifferences.apps.openshift.io_DeploymentConfig: |
    jqPathExpressions:
      - >-
        [.spec.triggers[]?.imageChangeParams | select(.automatic == true) | .containerNames[]?] as $names
        | .spec.template.spec | (.containers[]?, .initContainers[]?)
        | select(.name as $name | $names | any(. == $name)) | .image
      - .spec.triggers[]?.imageChangeParams | select(. != null) | .lastTriggeredImage

  resource.customizations.ignoreDifferences.image.openshift.io_ImageStream: |
    jqPathExpressions:
      - .spec.tags[]?.generation
