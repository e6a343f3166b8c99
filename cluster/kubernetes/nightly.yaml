# Runs generate.yaml every night. KubeRay's own RayCronJob cannot forbid overlapping runs.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: treeplan-nightly
spec:
  schedule: "0 2 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 21600
  successfulJobsHistoryLimit: 3
  failedJobsHistoryLimit: 7
  jobTemplate:
    spec:
      backoffLimit: 3  # Each retry gets a new cluster, and resumes from storage.
      activeDeadlineSeconds: 75600  # nightly.sh ends the night an hour before this.
      podFailurePolicy:
        rules:
          - action: Ignore  # After an eviction, a new pod finds the same RayJob and goes on waiting for it.
            onPodConditions: [{type: DisruptionTarget, status: "True"}]
          - action: FailJob  # Another try would end in the same way.
            onExitCodes: {operator: In, values: [2, 3, 4]}
      template:
        spec:
          serviceAccountName: treeplan-nightly
          restartPolicy: Never
          securityContext: {runAsNonRoot: true, runAsUser: 65534}
          containers:
            - name: nightly
              image: alpine/kubectl:1.34.1
              command: [sh, /nightly/nightly.sh]
              env:
                - name: JOB_NAME
                  valueFrom:
                    fieldRef: {fieldPath: "metadata.labels['batch.kubernetes.io/job-name']"}
                - name: JOB_UID
                  valueFrom:
                    fieldRef: {fieldPath: "metadata.labels['batch.kubernetes.io/controller-uid']"}
              volumeMounts:
                - {name: nightly, mountPath: /nightly}
              resources:
                requests: {cpu: 50m, memory: 64Mi}
                limits: {memory: 256Mi}
          volumes:
            - name: nightly
              configMap: {name: treeplan-nightly}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: treeplan-nightly
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: treeplan-nightly
rules:
  - apiGroups: [ray.io]
    resources: [rayjobs]
    verbs: [create, get, list, delete]
  - {apiGroups: [batch], resources: [jobs], verbs: [get]}
  - {apiGroups: [""], resources: [pods, pods/log], verbs: [get, list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: treeplan-nightly
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: treeplan-nightly}
subjects:
  - {kind: ServiceAccount, name: treeplan-nightly}
