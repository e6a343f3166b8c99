"""A stand-in for Kubernetes and KubeRay 1.7, which runs the CronJob's real script on a clock of its own.

The rules come from KubeRay's rayjob_controller.go, whose functions the comments name, and from Ray's job_supervisor.py.
"""

import datetime
import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import yaml

FILES = Path(__file__).parents[2] / "cluster/kubernetes"
SHELL = ["busybox", "sh"] if shutil.which("busybox") else ["sh"]
LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
HOUR = 3600
START = int(datetime.datetime(2031, 2, 3, 2, tzinfo=datetime.UTC).timestamp())
GROUPS = {"rayjobs": "ray.io", "jobs": "batch", "pods": "", "pods/log": ""}

# The script's kubectl, sleep and clock ask this process, through the shell's own stdin and stdout.
PRELUDE = r"""
exec 8<&0 9>&1 1>&2
ask() { printf '%s\0' "$@" >&9; printf '\36' >&9; read -r code answer <&8; printf %b "$answer"; return "$code"; }
kubectl() { case $* in *"-f -") ask kubectl "$@" "$(cat)" ;; *) ask kubectl "$@" ;; esac; }
timeout() { shift; "$@"; }
sleep() { ask sleep "$@"; }
date() {  # Only the forms that BusyBox reads too.
  case $* in +%s) ask date ;; "-u -d @"* | "-u -d "????-??-??" "??:??:??" +%s") command date "$@" ;; *) return 1 ;; esac
}
. "$0"
"""


def exits(code):
    """The status of a RayJob whose command ended so."""
    if code == 0:
        return {"jobDeploymentStatus": "Complete", "jobStatus": "SUCCEEDED", "message": "Job finished successfully."}
    message = f"Job entrypoint command failed with exit code {code}, last available logs (truncated to 20,000 chars):\n"
    return fails("AppFailed", message + "error: the cause | in `two`\n$lines", "FAILED")


def fails(reason, message="", result="RUNNING"):
    return {"jobDeploymentStatus": "Failed", "jobStatus": result, "reason": reason, "message": message}


def has_ended(rayjob):
    return rayjob["status"].get("jobDeploymentStatus") in ("Complete", "Failed", "ValidationFailed")


def merge(old, patch):
    if not (isinstance(old, dict) and isinstance(patch, dict)):
        return patch
    return old | {key: merge(old.get(key), value) for key, value in patch.items()}


def render(thing, form):
    def look_up(match):
        value = thing
        for key in match[1].split("."):
            value = (value or {}).get(key)
        return "" if value is None else str(value)

    return re.sub(r"\{\.(.+?)\}", look_up, form.removeprefix("jsonpath=").replace(r'{"\n"}', "\n"))


class ApiError(Exception):
    pass


@dataclass
class Job:
    name: str
    uid: str
    created: int
    log: Path
    pod: subprocess.Popen | None = None
    exits: list = field(default_factory=list)
    ended: bool = False
    answer: bytes = b""


class Kubernetes:
    """Each run of the command lasts `lasts` ticks and ends as the next of `endings`. Each `sleep` lasts a tick."""

    def __init__(self, folder, *endings, lasts=2, tick=60, files=FILES):
        self.folder, self.endings, self.lasts, self.tick, self.files = folder, list(endings), lasts, tick, files
        objects = {item["kind"]: item for item in yaml.load_all((files / "nightly.yaml").read_text(), LOADER)}
        self.spec, self.rules = objects["CronJob"]["spec"]["jobTemplate"]["spec"], objects["Role"]["rules"]
        self.now, self.jobs, self.rayjobs, self.submitters = START, {}, {}, {}
        self.commands, self.most_at_once = [], 0
        self.down = lambda verb: False
        self.operator_up = True

    def create_job(self, name):
        self.jobs[name] = Job(name, f"uid-{len(self.jobs)}", self.now, self.folder / f"{name}.log")
        return self.jobs[name]

    def evict(self, job):
        job.pod.kill()
        self._pod_ended(job, evicted=True)

    def end(self, job):
        """The Job has ended. Like every finished Job it stays, and so does what it owns."""
        job.ended = True
        if job.pod:
            job.pod.kill()
            job.pod.communicate()
            job.pod = None

    def run(self, ticks=60):
        """Until every Job has ended, or for so many ticks."""
        for _ in range(ticks):
            awake = [job for job in self.jobs.values() if not job.ended]
            while awake:  # One call of each pod in turn, so that they race.
                awake = [job for job in awake if self._serve(job)]
            self.wait()
            if all(job.ended for job in self.jobs.values()):
                return

    def wait(self):
        self.now += self.tick
        for job in self.jobs.values():
            if self.now >= job.created + self.spec["activeDeadlineSeconds"]:
                self.end(job)
        for name, rayjob in list(self.rayjobs.items()):
            if "deletionTimestamp" in rayjob["metadata"]:
                rayjob["terminating"] -= 1
                if not rayjob["terminating"]:
                    del self.rayjobs[name]
            elif self.operator_up and not has_ended(rayjob):
                self._reconcile(name, rayjob)
        self.submitters = {name: log for name, log in self.submitters.items() if name in self.rayjobs}
        self.most_at_once = max(self.most_at_once, len(self.live()))

    def live(self):
        return [name for name, rayjob in self.rayjobs.items() if not has_ended(rayjob)]

    def _reconcile(self, name, rayjob):
        spec, status = rayjob["spec"], rayjob["status"]
        if len(name) > 47 or not re.fullmatch(r"[a-z]([-a-z0-9]*[a-z0-9])?", name):  # ValidateRayJobMetadata
            status |= {"jobDeploymentStatus": "ValidationFailed", "reason": "ValidationFailed"}
        elif "jobDeploymentStatus" not in status:  # initRayJobStatusIfNeed, which a retry passes again
            status |= {"jobDeploymentStatus": "Running", "startTime": self.now, "ticks": 0}
            if name not in self.jobs and name not in self.submitters:  # createK8sJobIfNeed
                self.commands.append(spec["entrypoint"])
                self.submitters[name] = f"the driver's log of run {len(self.commands)}\n"
                status["jobStatus"] = "RUNNING"
        elif self.now >= status["startTime"] + spec["activeDeadlineSeconds"]:
            status |= fails("DeadlineExceeded")
        elif "jobStatus" in status:
            status["ticks"] += 1
            if status["ticks"] >= self.lasts:
                status |= self.endings.pop(0)
        if status["jobDeploymentStatus"] == "Failed":  # checkBackoffLimitAndUpdateStatusIfNeeded
            failed = status.get("failed", 0) + 1
            final = status["reason"] in ("DeadlineExceeded", "JobStatusCheckTimeoutExceeded")
            if failed <= spec.get("backoffLimit", 0) and not final:
                rayjob["status"] = {"failed": failed}
                del self.submitters[name]

    def _serve(self, job):
        """Answer one call of the Job's pod. False once the pod sleeps or has ended."""
        if not job.pod:
            variables = {"PATH": os.environ["PATH"], "JOB_NAME": job.name, "JOB_UID": job.uid}
            with job.log.open("a") as log:
                pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log, "bufsize": 0}
                job.pod = subprocess.Popen([*SHELL, "-c", PRELUDE, self.files / "nightly.sh"], env=variables, **pipes)
        else:
            job.pod.stdin.write(job.answer)
        call = b""
        while not call.endswith(b"\x1e"):
            call += (more := job.pod.stdout.read(1 << 16))
            if not more:
                self._pod_ended(job)
                return False
        program, *words = call.decode().split("\0")[:-1]
        try:
            code, answer = 0, self._kubectl(*words) if program == "kubectl" else str(self.now) * (program == "date")
        except ApiError:
            code, answer = 1, ""
        job.answer = f"{code} {answer}".replace("\\", "\\\\").replace("\n", "\\n").encode() + b"\n"
        return program != "sleep"

    def _pod_ended(self, job, evicted=False):
        """The Job controller's podFailurePolicy and backoffLimit."""
        job.pod.communicate()
        code, job.pod, action = job.pod.returncode, None, "Count"
        for rule in reversed(self.spec.get("podFailurePolicy", {}).get("rules", [])):
            conditions = [condition["type"] for condition in rule.get("onPodConditions", [])]
            if code in rule.get("onExitCodes", {}).get("values", []) or (evicted and "DisruptionTarget" in conditions):
                action = rule["action"]
        if action != "Ignore":
            job.exits.append(code)
        job.ended = code == 0 or action == "FailJob" or len(job.exits) > self.spec["backoffLimit"]

    def _ask(self, resource, *verbs):
        rules = [rule for rule in self.rules if resource in rule["resources"] and GROUPS[resource] in rule["apiGroups"]]
        assert set(verbs) <= {verb for rule in rules for verb in rule["verbs"]}, f"Forbidden: {verbs} {resource}"
        if self.down(verbs[-1]):
            raise ApiError

    def _kubectl(self, *words):
        assert not any(word.startswith("--request-timeout") for word in words), "kubectl would ignore the pod's account"
        match words:
            case "patch", "--local", "-f", path, "--type=merge", "-o", "json", "-p", patch:
                return json.dumps(merge(yaml.load(Path(path).read_text(), LOADER), json.loads(patch)), indent=4)
            case "create" | "apply" as verb, "-f", "-", text:
                self._ask("rayjobs", "create")
                rayjob = yaml.load(text, LOADER) | {"status": {}}
                if self.rayjobs.setdefault(rayjob["metadata"]["name"], rayjob) is not rayjob and verb == "create":
                    raise ApiError
                return ""
            case "get", "job", name, "-o", form:
                self._ask("jobs", "get")
                created = datetime.datetime.fromtimestamp(self.jobs[name].created, datetime.UTC)
                return render({"metadata": {"creationTimestamp": f"{created:%Y-%m-%dT%TZ}"}, "spec": self.spec}, form)
            case "get", "rayjob", name, *flags, "-o", form:
                self._ask("rayjobs", "get")
                if name not in self.rayjobs and flags != ["--ignore-not-found"]:
                    raise ApiError
                return render(self.rayjobs[name], form) if name in self.rayjobs else ""
            case "logs", "-l", selector, "--tail=-1":
                self._ask("pods", "list")
                self._ask("pods/log", "get")
                return self.submitters.get(selector.removeprefix("batch.kubernetes.io/job-name="), "")
            case "delete", "rayjob", "-l", selector, "--cascade=foreground", "--wait=false":
                self._ask("rayjobs", "list", "delete")
                for rayjob in self.rayjobs.values():
                    if tuple(selector.split("=")) in rayjob["metadata"]["labels"].items():
                        rayjob["metadata"]["deletionTimestamp"] = self.now
                        rayjob.setdefault("terminating", 2)
                return ""
        raise AssertionError(f"The stand-in does not know: kubectl {words}")
