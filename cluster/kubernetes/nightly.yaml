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
      backoffLimit: 3  # A new pod finds the same RayJob, and goes on waiting for it.
      activeDeadlineSeconds: 75600  # An hour after the RayJob's own deadline.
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
    verbs: [create, get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: treeplan-nightly
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: treeplan-nightly}
subjects:
  - {kind: ServiceAccount, name: treeplan-nightly}
