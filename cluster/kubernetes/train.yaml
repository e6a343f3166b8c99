# Training on KubeRay. Label your on-demand GPU nodes pool=train.
# Replace each YOUR_ value, then:  kubectl apply -f cluster/kubernetes/train.yaml
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: treeplan-train
spec:
  entrypoint: python jobs/train.py --device cuda --node-label pool=train --workers 2
  backoffLimit: 2  # Each retry gets a new cluster, and resumes from storage.
  activeDeadlineSeconds: 172800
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
      - groupName: train
        labels: {pool: train}
        replicas: 0
        minReplicas: 0
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            serviceAccountName: treeplan
            nodeSelector: {pool: train}
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: worker
                image: YOUR_REGISTRY/treeplan:0.1.0
                resources:
                  requests: {cpu: "3", memory: 12Gi, nvidia.com/gpu: 1}
                  limits: {cpu: "3", memory: 12Gi, nvidia.com/gpu: 1}
