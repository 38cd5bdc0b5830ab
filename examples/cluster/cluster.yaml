# Machines that you can reach by SSH, as a Ray cluster. From the top of a clone:
#
#   ray up examples/cluster/cluster.yaml
#
# Replace the addresses and the user first. Keep the machines on a private network.
cluster_name: autoaug

provider:
  type: local
  head_ip: 192.0.2.10
  worker_ips: [192.0.2.11, 192.0.2.12]

auth:
  ssh_user: ubuntu

min_workers: 2
max_workers: 2

# The token comes from `ray get-auth-token --generate` on your own machine.
file_mounts:
  ~/autoaug: .
  ~/.ray/auth_token: ~/.ray/auth_token
rsync_exclude: [.git, .venv, runs]

setup_commands:
  - cd ~/autoaug && pip install ".[ray]" "ray[default]"

head_start_ray_commands:
  - RAY_AUTH_MODE=token ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml

worker_start_ray_commands:
  - RAY_AUTH_MODE=token ray start --address=$RAY_HEAD_IP:6379
