apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: fraud
resources:
  - models.yaml
  - controller.yaml # mlsched controller manifest --namespace fraud > controller.yaml
patches:
  # For a manifest that you cannot edit. In a HelmRelease, put this list in spec.postRenderers[0].kustomize.patches.
  - target: { kind: Deployment, name: scorer-gpu }
    patch: |
      - { op: remove, path: /spec/replicas }
