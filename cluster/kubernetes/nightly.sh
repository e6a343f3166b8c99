#!/bin/sh
# One try at a night: run the RayJob in generate.yaml for the night's date, print its log, and delete it.
# Exits 0, 1 (the Job tries again), 2 or 3 (the job's own refusals), or 4 (stopped, or out of time).
set -eu

# Every night's RayJob has this name, so the API server admits one at a time.
# No Job may have it: KubeRay gives it to the Job that submits the command, and submits nothing if it is taken.
rayjob=treeplan-night

# Kubernetes ends a Job's name with its scheduled time in minutes, so a retry after midnight keeps its date.
# A Job made by hand ends its name with the date to run for.
case $JOB_NAME in
  *-[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]) night=$(printf %s "$JOB_NAME" | tail -c 10) ;;
  treeplan-nightly-[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]) night=$(date -u -d "@$((${JOB_NAME##*-} * 60))" +%F) ;;
  *) echo "End the Job's name with a date, as in rerun-2031-02-03." >&2; exit 2 ;;
esac

# With --request-timeout, kubectl would forget that it runs in a pod.
kube() { timeout 120 kubectl "$@"; }

# The Job owns the RayJob, so deleting the one deletes the other. KubeRay would retry exits 2 and 3, so the Job
# retries instead. KubeRay holds the deadline too, and so frees the GPUs even if this script is gone.
manifest() {
  kube patch --local -f "$(dirname "$0")/generate.yaml" --type=merge -o json -p '{
    "metadata": {
      "name": "'"$rayjob"'", "labels": {"treeplan/job": "'"$JOB_UID"'"},
      "ownerReferences": [{"apiVersion": "batch/v1", "kind": "Job", "name": "'"$JOB_NAME"'", "uid": "'"$JOB_UID"'"}]
    },
    "spec": {"backoffLimit": 0, "activeDeadlineSeconds": '"$left"'}
  }' | sed "s/--date[ =][0-9A-Z_-]*/--date $night/"
}

# By owner, so as never to hit a newer night. In the foreground, so that the name is held until every pod is gone.
delete() {
  until kube delete rayjob -l "treeplan/job=$1" --cascade=foreground --wait=false; do sleep 30; done
}

finish() {
  if [ "$owner" = "$JOB_UID" ]; then
    kube logs -l "batch.kubernetes.io/job-name=$rayjob" --tail=-1 || :
    kube get rayjob "$rayjob" -o 'jsonpath={.status.message}{"\n"}' || :
  fi
  echo "The night of $night $2. The log of each try: kubectl logs --tail=-1 -l batch.kubernetes.io/job-name=$JOB_NAME"
  delete "$JOB_UID"
  exit "$1"
}

# An hour before Kubernetes kills this pod, which would leave the RayJob running.
until job=$(kube get job "$JOB_NAME" -o 'jsonpath={.spec.activeDeadlineSeconds} {.metadata.creationTimestamp}'); do
  sleep 30
done
deadline=$(($(date -u -d "$(echo "${job#* }" | sed 's/T/ /; s/Z//')" +%s) + ${job% *} - 3600))

fields='{.metadata.labels.treeplan/job}|{.metadata.deletionTimestamp}|{.status.jobDeploymentStatus}'
fields="$fields|{.status.jobStatus}|{.status.reason}|{.status.message}"
owner='' refused=0 unclaimed=0
while :; do
  left=$((deadline - $(date +%s)))
  if state=$(kube get rayjob "$rayjob" --ignore-not-found -o "jsonpath=$fields"); then
    IFS='|' read -r owner deleted phase result reason message <<END
$state
END
    case $phase in Complete | Failed | ValidationFailed) ended=yes ;; *) ended='' unclaimed=0 ;; esac

    if [ -z "$state" ] && [ "$left" -gt 0 ]; then
      json=$(manifest)
      case $json in
        *"--date $night"*) ;;
        *) finish 2 "cannot start: generate.yaml must be valid YAML, with --date YOUR_DATE in its entrypoint" ;;
      esac
      if printf %s "$json" | kube create -f -; then refused=0; else refused=$((refused + 1)); fi
      [ "$refused" -lt 10 ] || finish 1 "cannot start: the API server refuses its RayJob"
    elif [ -z "$state" ] || [ -n "$deleted" ]; then
      :
    elif [ "$owner" != "$JOB_UID" ]; then
      echo "Waiting for another night: kubectl get rayjob $rayjob"
      # Its own script has ten minutes to read how it ended.
      [ -z "$ended" ] || unclaimed=$((unclaimed + 1))
      [ "$unclaimed" -le 20 ] || delete "$owner"
    elif [ -n "$ended" ]; then
      case $result/$reason/$message in
        SUCCEEDED/*) finish 0 succeeded ;;
        STOPPED/*) finish 4 "was stopped" ;;
        */DeadlineExceeded/*) finish 4 "ran out of time" ;;
        */ValidationFailed/*) finish 2 "cannot start: KubeRay refuses generate.yaml" ;;
        */"Job entrypoint command failed with exit code 2"[,.]*) finish 2 "has wrong usage or input" ;;
        */"Job entrypoint command failed with exit code 3"[,.]*) finish 3 "was stopped by a guard" ;;
        *) finish 1 "failed ($reason)" ;;
      esac
    fi
  fi
  [ "$left" -gt 0 ] || finish 4 "ran out of time"
  sleep 30
done
