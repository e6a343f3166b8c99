# The nightly run:  kubectl apply -k cluster/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - nightly.yaml
configMapGenerator:
  - name: treeplan-nightly
    files: [generate.yaml, nightly.sh]  # With no GPU: [generate.yaml=phrasebook.yaml, nightly.sh]
