# Generation on KubeRay, once. nightly.yaml runs this file every night. Label your spot GPU nodes pool=generate.
# Replace each YOUR_ value, then:  kubectl apply -f cluster/kubernetes/generate.yaml
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: treeplan-generate
spec:
  entrypoint: python jobs/generate.py --device cuda --node-label pool=generate
  backoffLimit: 2  # Each retry gets a new cluster, and resumes from storage.
  activeDeadlineSeconds: 72000
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 60
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
    enableInTreeAutoscaling: true
    autoscalerOptions:
      version: v2
      idleTimeoutSeconds: 120
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"  # It runs the job's driver, and none of its tasks.
      template:
        spec:
          serviceAccountName: treeplan
          containers:
            - name: head
              image: YOUR_REGISTRY/treeplan:0.1.0
              env:
                - {name: TREEPLAN_STORAGE, value: "s3://YOUR_BUCKET/treeplan"}
              resources:
                requests: {cpu: "2", memory: 8Gi}
                limits: {cpu: "2", memory: 8Gi}
    workerGroupSpecs:
      - groupName: generate
        labels: {pool: generate}
        replicas: 0
        minReplicas: 0
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            serviceAccountName: treeplan
            nodeSelector: {pool: generate}
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: worker
                image: YOUR_REGISTRY/treeplan:0.1.0
                resources:
                  requests: {cpu: "7", memory: 24Gi, nvidia.com/gpu: 1}
                  limits: {cpu: "7", memory: 24Gi, nvidia.com/gpu: 1}
