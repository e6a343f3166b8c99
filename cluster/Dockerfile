# From the project's root, with a new tag for each build:
#   docker build --platform linux/amd64 -f cluster/Dockerfile -t YOUR_REGISTRY/treeplan:YOUR_TAG .

# The CUDA version is that of the torch in constraints.txt. It needs NVIDIA driver 580 or later.
FROM rayproject/ray:2.61.0-py311-cu130

# Ray starts in this folder, and a submitted command runs where the head started.
# That is how `ray job submit -- python jobs/train.py` finds its file without uploading anything.
WORKDIR /opt/treeplan

# The large dependencies come first, so that a change of code does not install them again.
COPY constraints.txt ./
RUN pip install --no-cache-dir -c constraints.txt torch "ray[data,train,default]"

COPY pyproject.toml README.md ./
COPY treeplan treeplan
# The autoscaler on the head starts EC2 instances through boto3.
RUN pip install --no-cache-dir -c constraints.txt ".[s3,gcs,delta,iceberg,excel]" boto3

COPY jobs jobs
ENV RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
