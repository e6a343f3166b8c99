# Training on KubeRay. Label your on-demand GPU nodes pool=train, and on-demand CPU nodes pool=head.
# Replace each YOUR_ value. A finished RayJob stays, and applying it again starts nothing, so:
#   kubectl delete --ignore-not-found --cascade=foreground -f cluster/kubernetes/train.yaml
#   kubectl apply -f cluster/kubernetes/train.yaml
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
  submitterPodTemplate:  # KubeRay's own has the default account, and so none of your pull secrets.
    metadata: &keep  # Losing this pod or the head can end the run.
      annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false", karpenter.sh/do-not-disrupt: "true"}
    spec:
      serviceAccountName: treeplan
      nodeSelector: &on-demand {pool: head}
      tolerations: &tolerations []  # For the taints of those nodes.
      restartPolicy: Never
      containers:
        - name: submitter
          image: YOUR_REGISTRY/treeplan:YOUR_TAG
          resources:
            requests: {cpu: 500m, memory: 200Mi}
            limits: {cpu: "1", memory: 1Gi}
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
        metadata: *keep
        spec:
          serviceAccountName: treeplan
          nodeSelector: *on-demand
          tolerations: *tolerations
          containers:
            - name: head
              image: YOUR_REGISTRY/treeplan:YOUR_TAG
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
                image: YOUR_REGISTRY/treeplan:YOUR_TAG
                resources:
                  requests: {cpu: "3", memory: 12Gi, nvidia.com/gpu: 1}
                  limits: {cpu: "3", memory: 12Gi, nvidia.com/gpu: 1}
