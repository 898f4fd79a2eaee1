# All but this file and namespace.yaml come from the chart, by `npm run manifests`. Edit a copy of this folder.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - namespace.yaml
  - daemon.yaml
  # Add the file of each rule that config.yaml sets to approve or enforce:
  # - rules/orphan-deployment.yaml
  # With `tenantApproval: true`:
  # - tenant-approval.yaml
# The generated name changes with the content, which rolls the pods.
configMapGenerator:
  - name: flink-remediator
    namespace: flink-remediator
    files:
      - config.yaml

images:
  - name: flink-remediator
    # The repository that you pushed the image to.
    newName: flink-remediator
