#!/bin/sh
# One night: create the RayJob in generate.yaml with its date fixed, and wait for it to end.
# The CronJob cannot forbid overlap unless this waits.
set -eu

# Kubernetes ends a Job's name with its scheduled time in minutes, so a retry after midnight keeps its date.
# A Job made by hand ends its name with the date to run for.
case $JOB_NAME in
  *-[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]) night=$(printf %s "$JOB_NAME" | tail -c 10) ;;
  treeplan-nightly-[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]) night=$(date -u -d "@$((${JOB_NAME##*-} * 60))" +%F) ;;
  *) echo "End the Job's name with a date, as in rerun-2031-02-03." >&2; exit 2 ;;
esac

# The Job owns the RayJob, so deleting the one deletes the other.
owner="ownerReferences: [{apiVersion: batch/v1, kind: Job, name: $JOB_NAME, uid: $JOB_UID}]"
sed -e "s|^  name: .*|  name: $JOB_NAME\\
  $owner|" -e "s|^  entrypoint: .*|& --date $night|" "$(dirname "$0")/generate.yaml" | kubectl apply -f -

while :; do
  state=$(kubectl get rayjob "$JOB_NAME" -o 'jsonpath={.status.jobDeploymentStatus} {.status.jobStatus}')
  case $state in
    "Complete SUCCEEDED") exit 0 ;;
    Complete* | *Failed*) echo "The night of $night ended as: $state" >&2; exit 1 ;;
  esac
  sleep 30
done
