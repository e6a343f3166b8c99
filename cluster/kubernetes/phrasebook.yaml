# As generate.yaml, for a model that is only a phrasebook, and so needs no GPU.
# Label your spot CPU nodes pool=phrasebook. To run it every night, see kustomization.yaml.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: treeplan-generate
spec:
  # With the date fixed, a retry after midnight resumes the same folder.
  entrypoint: >-
    python jobs/generate.py --model s3://YOUR_BUCKET/treeplan/phrases.toml
    --node-label pool=phrasebook --date YOUR_DATE
  backoffLimit: 2  # Each retry gets a new cluster, and resumes from storage.
  activeDeadlineSeconds: 72000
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
      - groupName: phrasebook
        labels: {pool: phrasebook}
        replicas: 0
        minReplicas: 0
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            serviceAccountName: treeplan
            nodeSelector: {pool: phrasebook}
            containers:
              - name: worker
                image: YOUR_REGISTRY/treeplan:YOUR_TAG
                resources:
                  requests: {cpu: "7", memory: 24Gi}
                  limits: {cpu: "7", memory: 24Gi}
