#!/usr/bin/env bash
# Runs one sweep on a Ray cluster made of the job's nodes:
#   sbatch deploy/sweep.slurm sweep.yaml --out results/mine
# Submit it from an environment in which weakgraph is installed. Submitting it again resumes the sweep.
#SBATCH --job-name=weakgraph
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=32
#SBATCH --time=12:00:00
#SBATCH --signal=B:TERM@60
#SBATCH --requeue
set -euo pipefail

# Only this job's processes know the token, so other users of the nodes cannot run code in its Ray.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
# A head reports that its usage statistics are off, unless the report URL is unreachable.
export RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/

# Free ports and a private directory, so that two jobs can share a node.
port=$(python -c 'import socket; print(socket.create_server(("", 0)).getsockname()[1])')
host=$(python -c 'import socket; print(socket.gethostbyname(socket.gethostname()))')
temp_directory=$(mktemp -d /tmp/wgXXXXXX)
node_options=(--block --num-cpus="$SLURM_CPUS_PER_TASK" --num-gpus="${SLURM_GPUS_ON_NODE:-0}"
  --min-worker-port=0 --max-worker-port=0 --dashboard-agent-listen-port=0)

# A head queries cloud metadata addresses unless its home directory has this file.
echo '{}' >"$temp_directory/ray_bootstrap_config.yaml"
HOME=$temp_directory PYTHONUNBUFFERED=1 ray start --head --node-ip-address="$host" --port="$port" \
  --include-dashboard=false --temp-dir="$temp_directory" "${node_options[@]}" >"$temp_directory/head.log" 2>&1 &
head=$!
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$temp_directory"' EXIT
until grep -q "Ray runtime started" "$temp_directory/head.log"; do
  kill -0 "$head" || { cat "$temp_directory/head.log" && exit 1; }
  sleep 1
done

# The sweep uses these nodes as they join, and survives their loss.
if ((SLURM_JOB_NUM_NODES > 1)); then
  worker_count=$((SLURM_JOB_NUM_NODES - 1))
  srun --nodes="$worker_count" --ntasks="$worker_count" --cpus-per-task="$SLURM_CPUS_PER_TASK" \
    --exclude="$SLURMD_NODENAME" --no-kill --kill-on-bad-exit=0 \
    ray start --address="$host:$port" "${node_options[@]}" &
fi

weakgraph run "$@" --address="$host:$port" &
driver=$!
trap 'kill -TERM "$driver"; wait "$driver"' TERM
wait "$driver"
