# A Ray cluster on EC2: a small head, and pools of workers that grow from zero.
# Replace each YOUR_ value, then:  ray up cluster/aws.yaml      docs/cluster.md has the steps.
cluster_name: treeplan
auth_mode: token
max_workers: 16
upscaling_speed: 2.0
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

docker:
  image: YOUR_REGISTRY/treeplan:YOUR_TAG
  container_name: treeplan
  pull_before_run: true
  run_options:
    - --ulimit nofile=65536:65536
    - --env TREEPLAN_STORAGE=s3://YOUR_BUCKET/treeplan
    # With these, each job lands on its own pool with no flags.
    - --env TREEPLAN_TRAIN_DEVICE=cuda
    - --env TREEPLAN_TRAIN_NODE_LABEL=pool=train
    - --env TREEPLAN_GENERATE_DEVICE=cuda
    - --env TREEPLAN_GENERATE_NODE_LABEL=pool=generate
  head_run_options:
    - --env TREEPLAN_GENERATE_REQUIRE_GPU=true
  worker_run_options:
    - --gpus all  # Left to itself, Ray starts a worker whose driver is broken, and still advertises its GPU.

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # It runs the jobs' drivers, and none of their tasks.
    node_config:
      InstanceType: m6i.xlarge
      # Without an image of your own, Ray picks one whose NVIDIA driver is too old. docs/cluster.md finds the id.
      ImageId: &image YOUR_AMI
      IamInstanceProfile: {Name: YOUR_HEAD_PROFILE}
      # Without a group of your own, Ray makes one that opens SSH to every address.
      SecurityGroupIds: &groups [YOUR_SECURITY_GROUP]
      BlockDeviceMappings: &disks
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200, VolumeType: gp3, Encrypted: true}

  train:  # On demand, since a lost worker sends all of them back to the last checkpoint.
    min_workers: 0
    max_workers: 4
    resources: {CPU: 4, GPU: 1}
    labels: {pool: train}
    node_config:
      InstanceType: g6.xlarge
      ImageId: *image
      IamInstanceProfile: &workers {Name: YOUR_WORKER_PROFILE}
      SecurityGroupIds: *groups
      BlockDeviceMappings: *disks

  generate:  # Spot, since a lost worker costs only the rows that it had in hand.
    min_workers: 0
    max_workers: 4
    resources: {CPU: 8, GPU: 1}
    labels: {pool: generate}
    node_config:
      InstanceType: g6.2xlarge
      ImageId: *image
      InstanceMarketOptions: {MarketType: spot}
      IamInstanceProfile: *workers
      SecurityGroupIds: *groups
      BlockDeviceMappings: *disks

  generate_g5:  # The same pool. One spot type alone is often out of stock.
    min_workers: 0
    max_workers: 4
    resources: {CPU: 8, GPU: 1}
    labels: {pool: generate}
    node_config:
      InstanceType: g5.2xlarge
      ImageId: *image
      InstanceMarketOptions: {MarketType: spot}
      IamInstanceProfile: *workers
      SecurityGroupIds: *groups
      BlockDeviceMappings: *disks

  phrasebook:  # For a model that is only a phrasebook, and so needs no GPU.
    min_workers: 0
    max_workers: 4
    resources: {CPU: 8}
    labels: {pool: phrasebook}
    docker: {worker_run_options: []}
    node_config:
      InstanceType: m6i.2xlarge
      ImageId: *image
      InstanceMarketOptions: {MarketType: spot}
      IamInstanceProfile: *workers
      SecurityGroupIds: *groups
      BlockDeviceMappings: *disks

# Runs on each machine before the image is pulled. Remove it if the registry is not ECR.
initialization_commands:
  - aws ecr get-login-password --region us-west-2 | docker login --username AWS --password-stdin YOUR_REGISTRY

# The image has everything. Left out, these would install a nightly build of Ray.
setup_commands: []
head_setup_commands: []
worker_setup_commands: []

head_start_ray_commands:
  - ray stop
  - >-
    cd /opt/treeplan && ray start --head --port=6379 --object-manager-port=8076 --disable-usage-stats
    --dashboard-host=127.0.0.1 --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - cd /opt/treeplan && ray start --address=$RAY_HEAD_IP:6379 --object-manager-port=8076
